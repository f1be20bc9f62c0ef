#include "sim/compiler/emit/nest.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace swsim::compiler {
namespace {

constexpr int kMostAccumulators = 4;

struct NestLoop {
  DimId dim = kNone;
  std::int64_t count = 1;
  bool reduced = false;
  std::vector<Bytes> steps;  ///< by access
  bool is_vector = false;
  int unroll = 1;
};

/// The largest factor within a budget, preferring one that leaves no remainder.
int unroll_within(std::int64_t count, int budget) {
  if (count <= budget) return static_cast<int>(count);
  for (int factor = budget; 2 * factor > budget; --factor) {
    if (count % factor == 0) return factor;
  }
  return budget;
}

class NestEmitter : public Cursor {
 public:
  NestEmitter(Code& code, const Nest& nest, const CpeConfig& cpe, Scratch& scratch)
      : code_(code),
        nest_(nest),
        cpe_(cpe),
        scratch_(scratch),
        lanes_(cpe.vector_lanes),
        at_(nest.accesses.size()) {
    make_loops();
    choose_unrolling();
    share_pointers();
    widths_.assign(loops_.size(), 1);
  }

  void run() {
    code_.holding(static_cast<int>(shifts_.size()), [&](std::span<const Reg> pointers) {
      pointers_.assign(pointers.begin(), pointers.end());
      for (int i = 0; i < shifts_.size(); ++i) code_.assign(pointers_[i], shifts_[i] + moved_[i]);
      code_.out().region([&] { level(0); });
    });
  }

  Block& block() override { return *block_; }

  Var load(int access, Bytes offset) override {
    const Element type = nest_.accesses[access].type;
    const Bytes lane = lane_step(access);
    const Reg base = pointer(access);
    const Bytes address = immediate(access) + offset;
    if (lane == bytes_of(type)) return block_->load(vector_lanes(access, offset), type, base, address);
    Var value = block_->load(Lanes::kEvery, type, base, address);
    for (int i = 1; i < live_lanes_ && lane != 0; ++i)
      value = with_lane(value, i, block_->load(Lanes::kEvery, type, base, address + i * lane));
    return value;
  }

  void store(int access, Var value) override {
    const Access& to = nest_.accesses[access];
    const Bytes lane = lane_step(access);
    if (lane == bytes_of(to.type) && (live_lanes_ == lanes_ || to.padded == nest_.vector))
      return block_->store(vector_lanes(access, 0), to.type, value, pointer(access), immediate(access));
    for (int i = 0; i < (lane == 0 ? 1 : live_lanes_); ++i) {
      const Var element = i == 0 ? value : block_->op(Opcode::vextf, value, kNoVar, kNoVar, i);
      block_->store(Lanes::kOne, to.type, element, pointer(access), immediate(access) + i * lane);
    }
  }

 private:
  void make_loops() {
    const auto add = [&](const Nest::Range& range, std::int64_t count, bool by_vector, bool is_vector) {
      NestLoop loop{range.dim, count, range.reduced, {}, is_vector};
      for (const Access& access : nest_.accesses) {
        const Access::Stride stride = access.stride(range.dim);
        loop.steps.push_back(!by_vector          ? stride.step
                             : stride.block != 0 ? stride.block
                                                 : stride.step * lanes_);
      }
      if (count > 1 || is_vector) loops_.push_back(std::move(loop));
    };
    for (const Nest::Range& range : nest_.ranges) {
      const bool blocked =
          std::any_of(nest_.accesses.begin(), nest_.accesses.end(),
                      [&](const Access& access) { return access.stride(range.dim).block != 0; });
      if (range.dim == nest_.vector) {
        add(range, ceil_div(range.extent, lanes_), true, true);
        last_lanes_ = static_cast<int>((range.extent - 1) % lanes_) + 1;
        lanes_reduced_ = range.reduced;
      } else if (blocked) {
        add(range, range.extent / lanes_, true, false);
        add(range, lanes_, false, false);
      } else {
        add(range, range.extent, false, false);
      }
    }
    std::stable_sort(loops_.begin(), loops_.end(), [&](const NestLoop& a, const NestLoop& b) {
      const auto rank = [&](const NestLoop& loop) {
        return std::pair(loop.reduced, loop.is_vector != nest_.vector_outermost);
      };
      return rank(a) < rank(b);
    });
    merge_loops();
    first_reduced_ = static_cast<int>(
        std::count_if(loops_.begin(), loops_.end(), [](const NestLoop& l) { return !l.reduced; }));
  }

  /// Every loop's end is a wrong guess, and every remainder is more code, so two that can be one are.
  void merge_loops() {
    for (int i = static_cast<int>(loops_.size()) - 1; i > 0; --i) {
      const NestLoop& outer = loops_[i - 1];
      NestLoop& inner = loops_[i];
      const bool has_lanes = outer.is_vector || inner.is_vector;
      const auto continues = [&](Bytes step, Bytes inner_step) { return step == inner_step * inner.count; };
      if (outer.reduced != inner.reduced || (has_lanes && last_lanes_ < lanes_) ||
          !std::ranges::equal(outer.steps, inner.steps, continues)) {
        continue;
      }
      inner.count *= outer.count;
      inner.is_vector = has_lanes;
      loops_.erase(loops_.begin() + i - 1);
    }
  }

  void choose_unrolling() {
    const auto spend = [&](int from, int to, int budget) {
      int copies = 1;
      for (int i = to - 1; i >= from; --i)
        copies *= loops_[i].unroll = unroll_within(loops_[i].count, budget / copies);
      return copies;
    };
    const int side_by_side =
        spend(0, first_reduced_,
              nest_.kind == Nest::Kind::kMap ? nest_.unroll : std::min(nest_.unroll, kMostAccumulators));
    spend(first_reduced_, static_cast<int>(loops_.size()), std::max(1, nest_.unroll / side_by_side));
  }

  void share_pointers() {
    std::vector<int> firsts;
    for (int access = 0; access < nest_.accesses.size(); ++access) {
      const auto moves_with = [&](int other) {
        return nest_.accesses[other].shift.node() == nest_.accesses[access].shift.node() &&
               std::all_of(loops_.begin(), loops_.end(), [&](const NestLoop& loop) {
                 return loop.count == loop.unroll || loop.steps[other] == loop.steps[access];
               });
      };
      const auto shared = std::find_if(firsts.begin(), firsts.end(), moves_with);
      pointer_of_.push_back(static_cast<int>(shared - firsts.begin()));
      if (shared != firsts.end()) continue;
      firsts.push_back(access);
      shifts_.push_back(nest_.accesses[access].shift);
    }
    leaders_ = firsts;
    // One instruction can set a pointer to this, and from there offsets reach nearly all of LDM.
    const Bytes furthest = code_.out().ranges().offset_limit - lanes_ * bytes_of(Element::kF64);
    for (const int access : firsts) moved_.push_back(std::min(nest_.accesses[access].base, furthest));
  }

  Reg pointer(int access) const { return pointers_[pointer_of_[access]]; }
  Bytes immediate(int access) const {
    return nest_.accesses[access].base + at_[access] - moved_[pointer_of_[access]];
  }
  Bytes lane_step(int access) const { return nest_.accesses[access].stride(nest_.vector).step; }

  Var with_lane(Var vector, int lane, Var element) {
    const Var result = block_->op(Opcode::vinsf, element, vector, kNoVar, lane);
    return block_->is_single(vector) && block_->is_single(element) ? block_->assume_single(result) : result;
  }

  Lanes vector_lanes(int access, Bytes offset) const {
    const Access& where = nest_.accesses[access];
    Bytes bits = (where.base + at_[access] + offset) | where.shift_multiple;
    for (const NestLoop& loop : loops_)
      bits |= loop.count > loop.unroll ? loop.steps[access] * loop.unroll : 0;
    return bits % (lanes_ * bytes_of(where.type)) == 0 ? Lanes::kWhole : Lanes::kLow;
  }

  void advance(const NestLoop& loop, std::int64_t indices) {
    for (int access = 0; access < at_.size(); ++access) at_[access] += loop.steps[access] * indices;
  }

  /// Moves each pointer whose offsets in the block are out of range to the middle of what it reaches there.
  /// All of that is LDM, which the range spans.
  void bring_within_reach(ScheduledBlock& block) {
    const OperandRanges& ranges = code_.out().ranges();
    for (int p = 0; p < pointers_.size(); ++p) {
      const auto uses_it = [&](const Instruction& i) { return i.a == pointers_[p]; };
      Bytes lowest = std::numeric_limits<Bytes>::max();
      Bytes highest = std::numeric_limits<Bytes>::min();
      for (const Instruction& instruction : block.body) {
        if (!uses_it(instruction)) continue;
        lowest = std::min(lowest, instruction.imm);
        highest = std::max(highest, instruction.imm);
      }
      if (lowest > highest || (ranges.fits_offset(lowest) && ranges.fits_offset(highest))) continue;
      const Bytes middle = lowest + (highest - lowest + 1) / 2;
      code_.out().add(pointers_[p], pointers_[p], middle);
      moved_[p] += middle;
      for (Instruction& instruction : block.body) instruction.imm -= uses_it(instruction) ? middle : 0;
    }
  }

  void level(int i) {
    if (nest_.kind != Nest::Kind::kMap && i == first_reduced_ && accumulators_.empty()) return reduce();
    if (i == loops_.size()) return emit(schedule_body(), true);
    const NestLoop& loop = loops_[i];
    const bool ragged = loop.is_vector && last_lanes_ < lanes_;
    const std::int64_t trips = (loop.count - (ragged && loop.count > loop.unroll ? 1 : 0)) / loop.unroll;
    widths_[i] = loop.unroll;
    if (loop.is_vector) ends_ragged_ = ragged && loop.count == loop.unroll;
    if (trips == 1) level(i + 1);
    if (trips > 1) emit_loop(i, trips);
    const std::int64_t done = trips * loop.unroll;
    if (done == loop.count) return;
    advance(loop, done);
    widths_[i] = static_cast<int>(loop.count - done);
    if (loop.is_vector) ends_ragged_ = ragged;
    level(i + 1);
    advance(loop, -done);
  }

  void emit_loop(int i, std::int64_t trips) {
    const NestLoop& loop = loops_[i];
    const bool innermost = (nest_.kind == Nest::Kind::kMap || i >= first_reduced_) &&
                           std::all_of(loops_.begin() + i + 1, loops_.end(),
                                       [](const NestLoop& l) { return l.count == l.unroll; });
    code_.holding(1, [&](std::span<const Reg> counter) {
      ScheduledBlock body;
      if (innermost) {
        for (int j = i + 1; j < loops_.size(); ++j) {
          widths_[j] = loops_[j].unroll;
          if (loops_[j].is_vector) ends_ragged_ = last_lanes_ < lanes_;
        }
        body = schedule_body();
        code_.out().append(body.setup);
      }
      const std::vector<Bytes> before = moved_;
      code_.out().repeat(counter[0], trips, [&] {
        innermost ? emit(body, false) : level(i + 1);
        for (int p = 0; p < pointers_.size(); ++p) {
          const Bytes step = loop.steps[leaders_[p]] * loop.unroll;
          const Bytes rest = step - (moved_[p] - before[p]);
          code_.out().add(pointers_[p], pointers_[p], rest);
          moved_[p] = before[p] + step * trips;
        }
      });
    });
  }

  /// Calls `visit` at each unrolled position of the loops [from, to).
  void each_copy(int from, int to, const Code::Body& visit) {
    if (from == to) return visit();
    for (int i = 0; i < widths_[from]; ++i) {
      if (loops_[from].is_vector) live_lanes_ = ends_ragged_ && i == widths_[from] - 1 ? last_lanes_ : lanes_;
      advance(loops_[from], i);
      each_copy(from + 1, to, visit);
      advance(loops_[from], -i);
    }
  }

  ScheduledBlock scheduled(const Code::Body& fill) {
    block_.emplace(cpe_);
    fill();
    ScheduledBlock block = schedule(*block_, code_.free_registers(), scratch_);
    bring_within_reach(block);
    return block;
  }

  void emit(const ScheduledBlock& block, bool with_setup) {
    if (with_setup) code_.out().append(block.setup);
    code_.out().append(block.body);
  }

  ScheduledBlock schedule_body() {
    const int depth = static_cast<int>(loops_.size());
    if (nest_.kind == Nest::Kind::kMap)
      return scheduled([&] { each_copy(0, depth, [&] { nest_.body(*this); }); });
    return scheduled([&] {
      auto accumulator = accumulators_.begin();
      each_copy(0, first_reduced_, [&] {
        std::vector<Var> values;
        Var running = block_->input(*accumulator);
        each_copy(first_reduced_, depth, [&] {
          values.push_back(without_dead_lanes(nest_.body(*this)));
          if (nest_.kind == Nest::Kind::kScan) store(nest_.result, running = both(running, values.back()));
        });
        if (nest_.kind != Nest::Kind::kScan) running = both(running, pairwise(values));
        block_->assign(*accumulator++, running);
      });
    });
  }

  Var both(Var a, Var b) { return combine_values(*block_, nest_.combine, a, b); }

  Var pairwise(std::span<const Var> values) {
    const std::size_t half = values.size() / 2;
    return half == 0 ? values[0] : both(pairwise(values.first(half)), pairwise(values.subspan(half)));
  }

  Var without_dead_lanes(Var value) {
    for (int i = live_lanes_; i < lanes_ && lanes_reduced_; ++i) {
      value = with_lane(value, i, block_->constant(identity_of(nest_.combine)));
    }
    return value;
  }

  void reduce() {
    int count = 1;
    for (int i = 0; i < first_reduced_; ++i) count *= widths_[i];
    code_.holding(count, [&](std::span<const Reg> accumulators) {
      accumulators_.assign(accumulators.begin(), accumulators.end());
      const Bytes identity = scratch_.constant(std::bit_cast<std::uint64_t>(identity_of(nest_.combine)));
      for (const Reg reg : accumulators) code_.out().load(Opcode::ldde, reg, kZero, identity);
      level(first_reduced_);
      if (nest_.kind != Nest::Kind::kScan) emit(scheduled([&] { store_results(); }), true);
      accumulators_.clear();
    });
  }

  void store_results() {
    auto accumulator = accumulators_.begin();
    each_copy(0, first_reduced_, [&] {
      Var value = block_->input(*accumulator++);
      for (int distance = lanes_ / 2; distance > 0 && lanes_reduced_; distance /= 2) {
        const std::int64_t swap = Emitter::selector(lanes_, [&](int lane) { return lane ^ distance; });
        value = both(value, block_->op(Opcode::vshff, value, value, kNoVar, swap));
      }
      store(nest_.result, nest_.kind == Nest::Kind::kAccumulate ? both(value, load(nest_.result, 0)) : value);
    });
  }

  Code& code_;
  const Nest& nest_;
  const CpeConfig& cpe_;
  Scratch& scratch_;
  int lanes_;
  std::vector<NestLoop> loops_;  ///< the reduced ones last
  int first_reduced_ = 0;
  int last_lanes_ = 1;  ///< that are live in a row's last vector
  bool lanes_reduced_ = false;

  // Accesses that move alike share a pointer. Pointers are never rewound: immediates make up the difference.
  std::vector<int> pointer_of_;
  std::vector<int> leaders_;
  std::vector<Expr> shifts_;
  std::vector<Reg> pointers_;
  std::vector<Bytes> moved_;
  std::vector<Bytes> at_;  ///< by access

  std::vector<int> widths_;  ///< copies along each loop in the body at hand
  bool ends_ragged_ = false;
  int live_lanes_ = 1;
  std::vector<Reg> accumulators_;
  std::optional<Block> block_;
};

}  // namespace

Access::Stride Access::stride(DimId dim) const {
  const auto found =
      std::find_if(strides.begin(), strides.end(), [&](const Stride& s) { return s.dim == dim; });
  return found == strides.end() ? Stride{} : *found;
}

void emit_nest(Code& code, const Nest& nest, const CpeConfig& cpe, Scratch& scratch) {
  NestEmitter(code, nest, cpe, scratch).run();
}

void emit_fill(Code& code, Bytes base, Bytes bytes, double value, const CpeConfig& cpe, Scratch& scratch) {
  const Nest nest{.ranges = {{0, bytes / 8}},
                  .vector = 0,
                  .accesses = {{.base = base, .shift = code.number(0), .strides = {{0, 8}}}},
                  .unroll = 16,
                  .body = [&](Cursor& at) {
                    at.store(0, at.block().constant(value));
                    return kNoVar;
                  }};
  emit_nest(code, nest, cpe, scratch);
}

Var combine_values(Block& block, Combine combine, Var a, Var b) {
  return apply(block, pairwise(combine), std::array{a, b}, DataType::kF64);
}

}  // namespace swsim::compiler
