#include <stdexcept>

#include "sim/codegen/dma.h"
#include "sim/compiler/emit/nest.h"
#include "sim/compiler/gather/plan.h"

namespace swsim::compiler {
namespace {

/// The parameters and the words come first in LDM, then the indices. Copies need no constants or spills.
constexpr Bytes kIndices = 256;

/// One buffer each: the CPEs do not wait for one another, so one's DMA overlaps another's work.
class GatherEmitter {
 public:
  GatherEmitter(const GatherPlan& plan, const Config& config)
      : plan_(plan),
        tile_(plan.tile),
        config_(config),
        element_(bytes_of(plan.type)),
        result_(kIndices + padded(tile_.indices * bytes_of(plan.index_type))),
        source_(result_ + padded(plan.result_bytes())),
        code_(config, 0, 3),
        scratch_(kIndices, config.cpe.vector_lanes),
        channel_(code_) {}

  Kernel run() {
    const Expr cpe =
        (code_.row() * config_.mesh.columns + code_.column()) * config_.core_groups + code_.group();
    code_.loop(code_.number(ceil_div(plan_.tiles(), config_.cpes())), [&](Expr round) {
      const Expr index = round * config_.cpes() + cpe;
      code_.when(less(index, plan_.tiles()), [&] { tile(index); });
    });
    if (code_.words_end() > kIndices || scratch_.bytes() > 0)
      throw std::logic_error("a gather needs too many words");
    return {.computes_indices = plan_.index_type != Element::kI64,
            .ldm_bytes = source_ + padded(plan_.source_bytes() + 8),
            .code = code_.finish(),
            .parameters = code_.parameters()};
  }

 private:
  /// With room for a vector that reaches past the end.
  Bytes padded(Bytes bytes) const {
    return round_up(bytes + (config_.cpe.vector_lanes - 1) * 8, config_.cpe.vector_lanes * 8);
  }

  static Expr next_origin(Expr& index, std::int64_t size, std::int64_t extent) {
    const Expr origin = clamp(index % ceil_div(size, extent) * extent, 0, size - extent);
    index = index / ceil_div(size, extent);
    return origin;
  }

  void tile(Expr index) {
    const Expr inner = next_origin(index, plan_.whole.inner, tile_.inner);
    const Expr first = next_origin(index, plan_.whole.indices, tile_.indices);
    const Expr outer = next_origin(index, plan_.whole.outer, tile_.outer);
    const Bytes row = plan_.whole.inner * element_;
    const Bytes run = tile_.inner * element_;
    const Expr from = code_.argument(0) + outer * (plan_.size * row) + inner * element_;
    const Expr to = code_.argument(2) + (outer * plan_.whole.indices + first) * row + inner * element_;
    const Bytes index_bytes = bytes_of(plan_.index_type);

    channel_.expect(plan_.resident ? 2 : 1);
    channel_.send(DmaDescriptor::kGet, code_.number(kIndices), code_.argument(1) + first * index_bytes,
                  codegen::DmaShape{tile_.indices * index_bytes});
    if (plan_.resident)
      channel_.send(DmaDescriptor::kGet, code_.number(source_), from,
                    codegen::DmaShape{plan_.source_bytes()});
    channel_.wait();
    if (plan_.resident) {
      each_index([&](Expr position, Expr picked) { copy_run(position, picked); });
    } else {
      const codegen::DmaShape get{.block = run, .blocks = tile_.outer, .stride = plan_.size * row};
      channel_.expect(tile_.indices * get.requests());
      each_index([&](Expr position, Expr picked) {
        channel_.send(DmaDescriptor::kGet, position * (tile_.outer * run) + result_, from + picked * row,
                      get);
      });
      channel_.wait();
    }
    codegen::DmaShape put{.block = run, .blocks = tile_.outer, .stride = plan_.whole.indices * row};
    if (plan_.resident || (tile_.outer == 1 && run == row)) {
      put.block *= tile_.indices;
    } else {
      put.repeats = {{tile_.indices, row, tile_.outer * run}};
    }
    channel_.start(DmaDescriptor::kPut, code_.number(result_), to, put);
    channel_.wait();
  }

  void each_index(const std::function<void(Expr, Expr)>& body) {
    code_.loop(code_.number(tile_.indices), [&](Expr position) {
      code_.holding(1, [&](std::span<const Reg> held) { body(position, read_index(position, held[0])); });
    });
  }

  /// The host has checked the indices that it supplies. Computed ones may be negative, and are kept in range.
  Expr read_index(Expr position, Reg reg) {
    const Expr address = position * bytes_of(plan_.index_type) + kIndices;
    if (plan_.index_type == Element::kI64) {
      code_.load(Opcode::ldl, reg, address);
      return code_.contents(reg, 0, plan_.size - 1);
    }
    code_.load(plan_.index_type == Element::kF32 ? Opcode::flds : Opcode::fldd, reg, address);
    code_.out().opi(Opcode::fcvtdlr, reg, reg, kTowardZero);
    constexpr std::int64_t kAnyIndex = std::int64_t{1} << 53;
    const Expr raw = code_.contents(reg, -kAnyIndex, kAnyIndex);
    return clamp(raw + less(raw, 0) * plan_.size, 0, plan_.size - 1);
  }

  void copy_run(Expr position, Expr picked) {
    constexpr DimId kOuter = 0;
    constexpr DimId kInner = 1;
    const Bytes run = tile_.inner * element_;
    const Nest nest{
        .ranges = {{kOuter, tile_.outer}, {kInner, tile_.inner}},
        .vector = tile_.inner > 1 ? kInner : kNone,
        .accesses =
            {{source_, picked * run, run, plan_.type, {{kOuter, plan_.size * run}, {kInner, element_}}},
             {result_, position * run, run, plan_.type, {{kOuter, tile_.indices * run}, {kInner, element_}}}},
        .body = [](Cursor& at) {
          at.store(1, at.load(0));
          return kNoVar;
        }};
    emit_nest(code_, nest, config_.cpe, scratch_);
  }

  const GatherPlan& plan_;
  const GatherPlan::Extents& tile_;
  const Config& config_;
  Bytes element_;
  Bytes result_;  ///< addresses in LDM
  Bytes source_;
  Code code_;
  Scratch scratch_;
  codegen::Channel channel_;
};

}  // namespace

Kernel emit_gather(const GatherPlan& plan, const Config& config) {
  return GatherEmitter(plan, config).run();
}

}  // namespace swsim::compiler
