#include "sim/compiler/gather/scatter.h"

#include "sim/compiler/gather/emitter.h"
#include "sim/compiler/gather/load.h"

namespace swsim::compiler {
namespace {

Estimate estimate_scatter(const ScatterPlan& plan, const Config& config) {
  constexpr int kCyclesPerTest = 20;
  constexpr int kCyclesPerUpdate = 20;
  const ScatterPlan::Extents& tile = plan.tile;
  const auto chunks = static_cast<double>(ceil_div(plan.whole.indices, tile.indices));
  const double hits = 1.0 * plan.whole.indices * tile.rows / plan.whole.rows;
  IndexedLoad load(config, plan.tiles());
  const auto runs = [&](bool put, std::int64_t count, double requests) {
    if (tile.inner == plan.whole.inner) return load.transfer(put, count * plan.run_bytes(), 1, 0, requests);
    load.transfer(put, plan.run_bytes(), count, plan.whole.inner * bytes_of(plan.type), requests);
  };
  runs(false, tile.rows, 1);
  load.transfer(false, tile.indices * bytes_of(plan.index_type), 1, 0, chunks);
  runs(false, plan.resident ? tile.indices : 1, plan.resident ? chunks : hits);
  runs(true, tile.rows, 1);
  const double update = kCyclesPerUpdate + 3.0 * ceil_div(tile.inner, config.cpe.vector_lanes);
  return load.estimate(plan.whole.indices * kCyclesPerTest + hits * update,
                       2 + chunks + (plan.resident ? 0 : hits));
}

class ScatterEmitter : IndexedEmitter {
 public:
  ScatterEmitter(const ScatterPlan& plan, const Config& config)
      : IndexedEmitter(config, 4, plan.index_type, plan.whole.rows),
        plan_(plan),
        tile_(plan.tile),
        row_(plan.whole.inner * bytes_of(plan.type)),
        result_(kIndices + padded(tile_.indices * bytes_of(plan.index_type))),
        updates_(result_ + padded(tile_.rows * plan.run_bytes())) {}

  Kernel run() {
    return share_out(plan_.tiles(), updates_ + padded(plan_.update_bytes() + 8),
                     [&](Expr index) { tile(index); });
  }

 private:
  codegen::DmaShape runs(std::int64_t count) const {
    if (plan_.run_bytes() == row_) return {.block = count * row_};
    return {.block = plan_.run_bytes(), .blocks = count, .stride = row_};
  }

  void tile(Expr index) {
    const Expr inner = next_origin(index, plan_.whole.inner, tile_.inner) * bytes_of(plan_.type);
    const Expr first_row = next_origin(index, plan_.whole.rows, tile_.rows);
    const Expr outer = next_origin(index, plan_.outer, 1);
    const Expr offset = (outer * plan_.whole.rows + first_row) * row_ + inner;
    channel_.start(DmaDescriptor::kGet, code_.number(result_), code_.argument(0) + offset, runs(tile_.rows));
    channel_.wait();
    const auto chunk = [&](Expr start, std::int64_t count) {
      const Expr first = outer * plan_.whole.indices + start;
      apply_chunk(code_.argument(1) + first * bytes_of(plan_.index_type),
                  code_.argument(3) + first * row_ + inner, count, first_row);
    };
    const std::int64_t rest = plan_.whole.indices % tile_.indices;
    code_.loop(code_.number(plan_.whole.indices / tile_.indices),
               [&](Expr number) { chunk(number * tile_.indices, tile_.indices); });
    if (rest > 0) chunk(code_.number(plan_.whole.indices - rest), rest);
    channel_.start(DmaDescriptor::kPut, code_.number(result_), code_.argument(2) + offset, runs(tile_.rows));
    channel_.wait();
  }

  void apply_chunk(Expr indices, Expr updates, std::int64_t count, Expr first_row) {
    channel_.expect(1 + (plan_.resident ? runs(count).requests() : 0));
    channel_.send(DmaDescriptor::kGet, code_.number(kIndices), indices,
                  codegen::DmaShape{count * bytes_of(plan_.index_type)});
    if (plan_.resident) channel_.send(DmaDescriptor::kGet, code_.number(updates_), updates, runs(count));
    channel_.wait();
    code_.loop(code_.number(count), [&](Expr position) {
      code_.holding(2, [&](std::span<const Reg> held) {
        code_.assign(held[1], read_index(position, held[0]) - first_row);
        const Expr row = code_.contents(held[1], tile_.rows - plan_.whole.rows, plan_.whole.rows - 1);
        const Expr inside = tile_.rows == plan_.whole.rows
                                ? code_.number(1)
                                : code_.operation(Opcode::cmpult, row, code_.number(tile_.rows), {}, 0, 1);
        code_.when(inside, [&] {
          if (!plan_.resident) {
            channel_.start(DmaDescriptor::kGet, code_.number(updates_), updates + position * row_, runs(1));
            channel_.wait();
          }
          update_run(plan_.resident ? position : code_.number(0), code_.contents(held[1], 0, tile_.rows - 1));
        });
      });
    });
  }

  void update_run(Expr position, Expr row) {
    constexpr DimId kInner = 0;
    const Bytes run = plan_.run_bytes();
    const Bytes element = bytes_of(plan_.type);
    const Nest nest{.ranges = {{kInner, tile_.inner}},
                    .vector = tile_.inner > 1 ? kInner : kNone,
                    .accesses = {{updates_, position * run, run, plan_.type, {{kInner, element}}},
                                 {result_, row * run, run, plan_.type, {{kInner, element}}}},
                    .unroll = 4,
                    .body = [&](Cursor& at) {
                      Var value = at.load(0);
                      if (plan_.combine)
                        value = combine_values(at.block(), *plan_.combine, at.load(1), value);
                      at.store(1, fits_single(plan_.type) ? at.block().to_single(value) : value);
                      return kNoVar;
                    }};
    emit_nest(code_, nest, config_.cpe, scratch_);
  }

  const ScatterPlan& plan_;
  const ScatterPlan::Extents& tile_;
  Bytes row_;     ///< in memory
  Bytes result_;  ///< addresses in LDM
  Bytes updates_;
};

}  // namespace

std::optional<ScatterPlan> plan_scatter(const Dataflow& flow, PrimitiveId id, const Config& config) {
  const Primitive& scatter = flow[id];
  ScatterPlan plan{.outer = scatter.shape[0],
                   .whole = {scatter.shape[1], flow[scatter.inputs[1]].shape[1], scatter.shape[2]},
                   .combine = scatter.as<Scatter>()->combine,
                   .type = flow.element(id),
                   .index_type = index_type_of(flow, id)};
  std::optional<ScatterPlan> best;
  const auto consider = [&](ScatterPlan::Extents tile, bool resident) {
    plan.tile = tile;
    plan.resident = resident;
    if (tile.rows * plan.run_bytes() + plan.update_bytes() + 8 * tile.indices + kIndexedReserve >
        config.cpe.ldm)
      return;
    plan.estimate = estimate_scatter(plan, config);
    if (!best || plan.estimate.cycles < best->estimate.cycles) best = plan;
  };
  for (const std::int64_t rows : halvings(plan.whole.rows)) {
    for (const std::int64_t indices : halvings(plan.whole.indices)) {
      for (const std::int64_t inner : halvings(plan.whole.inner)) {
        for (const bool resident : {true, false}) consider({rows, indices, inner}, resident);
      }
    }
  }
  return best;
}

Kernel emit_scatter(const ScatterPlan& plan, const Config& config) {
  return ScatterEmitter(plan, config).run();
}

}  // namespace swsim::compiler
