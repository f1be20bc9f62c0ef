#include "sim/compiler/gather/emitter.h"
#include "sim/compiler/gather/plan.h"

namespace swsim::compiler {
namespace {

class GatherEmitter : IndexedEmitter {
 public:
  GatherEmitter(const GatherPlan& plan, const Config& config)
      : IndexedEmitter(config, 3, plan.index_type, plan.size),
        plan_(plan),
        tile_(plan.tile),
        element_(bytes_of(plan.type)),
        result_(kIndices + padded(tile_.indices * bytes_of(plan.index_type))),
        source_(result_ + padded(plan.result_bytes())) {}

  Kernel run() {
    return share_out(plan_.tiles(), source_ + padded(plan_.source_bytes() + 8),
                     [&](Expr index) { tile(index); });
  }

 private:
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
  Bytes element_;
  Bytes result_;  ///< addresses in LDM
  Bytes source_;
};

}  // namespace

Kernel emit_gather(const GatherPlan& plan, const Config& config) {
  return GatherEmitter(plan, config).run();
}

}  // namespace swsim::compiler
