#include "sim/compiler/emit/stage.h"

#include <algorithm>
#include <map>

#include "sim/codegen/all_reduce.h"
#include "sim/compiler/kernel/stages.h"

namespace swsim::compiler {
namespace {

class StageEmitter {
 public:
  StageEmitter(Emission& emission, int index)
      : e_(emission), k_(emission.kernel.structure), t_(emission.kernel.tiling), stage_(k_.stages[index]) {
    nest_.vector = stage_.vector;
    nest_.unroll = plan_nest(k_, t_, stage_, emission.kernel.stages[index], e_.config).unroll;
    nest_.body = [this](Cursor& at) { return body(at); };
  }

  void run() {
    const Term* reduction = stage_.reduction == kNone ? nullptr : &k_.terms[stage_.reduction];
    for (const DimId dim : stage_.dims) {
      nest_.ranges.push_back(
          {dim, t_.dims[dim].extent, reduction != nullptr && contains(reduction->reduced, dim)});
    }
    for (const TermId id : stage_.terms) add_read(id);
    for (const Stage::Write& write : stage_.writes) written_.push_back(add(target(write)));
    for (const DimId dim : masked_dims(k_, t_, stage_)) add_mask(dim);
    if (reduction != nullptr) {
      const bool chunks =
          reduction->kind == Term::Kind::kStream && t_.loops[k_.scopes[stage_.scope].loop].iterations > 1;
      nest_.kind = reduction->kind == Term::Kind::kScan ? Nest::Kind::kScan
                   : chunks                             ? Nest::Kind::kAccumulate
                                                        : Nest::Kind::kReduce;
      nest_.combine = reduction->combine;
      nest_.result = written_[0];
    }
    emit_nest(e_.code, nest_, e_.config.cpe, e_.scratch);
  }

 private:
  int add(const Access& access) {
    nest_.accesses.push_back(access);
    return static_cast<int>(nest_.accesses.size()) - 1;
  }

  void add_read(TermId id) {
    const Term& term = k_.terms[id];
    if (!is_read(term, stage_, id)) return;
    if (term.kind == Term::Kind::kLoad) {
      read_[id] = add(e_.buffers.site(term.index, e_.now, term.piece));
    } else if (term.kind == Term::Kind::kPosition) {
      read_[id] = add_counting(term.dims[0], e_.positions.origin(term.dims[0], e_.now));
    } else if (term.kind == Term::Kind::kPadded) {
      read_[id] = add(e_.buffers.read(term.index, e_.code));
      nest_.vector_outermost = true;
    } else {
      read_[id] = add(e_.buffers.term(id, e_.code));
    }
  }

  Access target(const Stage::Write& write) const {
    if (write.to == Stage::Write::To::kSite) return e_.buffers.site(write.index, e_.now, write.piece);
    if (write.to == Stage::Write::To::kTerm) return e_.buffers.term(write.index, e_.code);
    return e_.buffers.written(write.index, e_.positions, e_.now);
  }

  /// Two accesses, whose sum counts up from `start` along a dimension.
  int add_counting(DimId dim, Expr start) {
    const Bytes word = e_.code.new_word();
    const Reg value = e_.code.evaluate(start);
    e_.code.out().op(Opcode::fcvtld, value, value);
    e_.code.out().store(Opcode::fstd, value, kZero, word);
    add({.base = e_.buffers.iota(), .shift = e_.code.number(0), .strides = {{dim, 8}}});
    return add({.base = word, .shift = e_.code.number(0)}) - 1;
  }

  static Var counted(Cursor& at, int first_access) {
    return at.block().op(Opcode::vaddd, at.load(first_access), at.load(first_access + 1));
  }

  /// An element is a neighbour's if its index plus the tile's shift, which is never positive, is negative.
  void add_mask(DimId dim) { masks_.push_back(add_counting(dim, e_.positions.own_shift(dim, e_.now))); }

  Var body(Cursor& at) {
    values_.clear();
    Block& block = at.block();
    Var combined = kNoVar;
    for (int i = 0; i < stage_.writes.size(); ++i) {
      Var value = compute(at, stage_.writes[i].value, {});
      for (const int mask : i == 0 ? masks_ : std::vector<int>{})
        value =
            block.op(Opcode::vsellt, counted(at, mask), block.constant(identity_of(nest_.combine)), value);
      if (stage_.reduction != kNone && i == 0) {
        combined = value;
        continue;
      }
      const bool narrow = fits_single(nest_.accesses[written_[i]].type);
      at.store(written_[i], narrow ? block.to_single(value) : value);
    }
    return combined;
  }

  using Taps = Few<std::pair<DimId, std::int64_t>>;

  Var compute(Cursor& at, TermId id, const Taps& taps) {
    const Term& term = k_.terms[id];
    if (term.kind == Term::Kind::kScalar) return at.block().constant(term.value);
    if (const auto read = read_.find(id); read != read_.end()) {
      if (term.kind == Term::Kind::kPosition) return counted(at, read->second);
      Bytes offset = 0;
      for (const auto& [dim, tap] : taps) offset += nest_.accesses[read->second].stride(dim).step * tap;
      const Var value = at.load(read->second, offset);
      return is_stored_single(k_, id) ? at.block().assume_single(value) : settled(at.block(), term, value);
    }
    if (const auto known = values_.find(id); known != values_.end() && taps.empty()) return known->second;
    if (term.kind == Term::Kind::kTaps)
      return values_[id] = settled(at.block(), term, over_taps(at, term, {}, kNoVar));
    std::vector<Var> operands;
    for (const TermId input : term.inputs) operands.push_back(compute(at, input, taps));
    return values_[id] = settled(at.block(), term, apply(at.block(), term.op, operands, term.precision));
  }

  static Var settled(Block& block, const Term& term, Var value) {
    return term.rounds ? block.to_single(term.is_quotient ? as_quotient(block, value) : value) : value;
  }

  Var over_taps(Cursor& at, const Term& term, Taps taps, Var so_far) {
    if (taps.size() == term.reduced.size()) {
      const Var value = compute(at, term.inputs[0], taps);
      return so_far == kNoVar ? value : combine_values(at.block(), term.combine, so_far, value);
    }
    const DimId dim = term.reduced[taps.size()];
    for (taps.emplace_back(dim, 0); taps.back().second < k_.dims[dim].size; ++taps.back().second) {
      so_far = over_taps(at, term, taps, so_far);
    }
    return so_far;
  }

  Emission& e_;
  const Structure& k_;
  const Tiling& t_;
  const Stage& stage_;
  Nest nest_;
  std::map<TermId, int> read_;
  std::vector<int> written_;
  std::vector<int> masks_;
  std::map<TermId, Var> values_;
};

void exchange_vectors(Emission& e, Bus bus, Combine combine, Reg pointer, int count) {
  const Bytes vector = e.config.cpe.vector_lanes * 8;
  e.code.holding(count, [&](std::span<const Reg> values) {
    Emitter& out = e.code.out();
    for (int i = 0; i < count; ++i) out.load(Opcode::vldd, values[i], pointer, i * vector);
    emit_all_reduce(out, e.config, bus, combine, values, e.code.free_registers());
    for (int i = 0; i < count; ++i) out.store(Opcode::vstd, values[i], pointer, i * vector);
  });
}

}  // namespace

void emit_stage(Emission& emission, int stage) {
  StageEmitter(emission, stage).run();
}

void emit_exchange(Emission& e, TermId reduction) {
  const Term& term = e.kernel.structure.terms[reduction];
  const Bytes vector = e.config.cpe.vector_lanes * 8;
  const std::int64_t vectors = e.kernel.tiling.term_bytes[reduction] / vector;
  const Bytes base = e.buffers.term_base(reduction);
  for (const Level level : {Level::kColumn, Level::kRow}) {
    if (!is_spread(e.kernel.structure, e.kernel.tiling, term, level)) continue;
    const Bus bus = level == Level::kColumn ? Bus::kRow : Bus::kColumn;
    e.code.holding(2, [&](std::span<const Reg> held) {
      const Reg pointer = held[0];
      e.code.out().constant(pointer, base);
      if (vectors >= kMaxAllReduceVectors) {
        e.code.out().repeat(held[1], vectors / kMaxAllReduceVectors, [&] {
          exchange_vectors(e, bus, term.combine, pointer, kMaxAllReduceVectors);
          e.code.out().add(pointer, pointer, kMaxAllReduceVectors * vector);
        });
      }
      const int rest = static_cast<int>(vectors % kMaxAllReduceVectors);
      if (rest > 0) exchange_vectors(e, bus, term.combine, pointer, rest);
    });
  }
}

void emit_iota(Emission& e) {
  if (e.buffers.iota_length() == 0) return;
  const std::vector<Reg> free = e.code.free_registers();
  Emitter& out = e.code.out();
  out.constant(free[1], e.buffers.iota());
  out.repeat(free[0], e.buffers.iota_length(), [&] {
    out.op(Opcode::fcvtld, free[2], free[0]);
    out.op(Opcode::s8addl, free[3], free[0], free[1]);
    out.store(Opcode::fstd, free[2], free[3], 0);
  });
}

}  // namespace swsim::compiler
