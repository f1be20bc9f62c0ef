#include "sim/compiler/gather/plan.h"

#include <algorithm>

#include "sim/compiler/gather/load.h"

namespace swsim::compiler {
namespace {

constexpr int kCyclesPerIndex = 30;

Estimate estimate_gather(const GatherPlan& plan, const Config& config) {
  const GatherPlan::Extents& tile = plan.tile;
  const Bytes element = bytes_of(plan.type);
  IndexedLoad load(config, plan.tiles());
  const Bytes run = tile.inner * element;
  const Bytes row = plan.whole.inner * element;
  load.transfer(false, tile.indices * bytes_of(plan.index_type), 1, 0, 1);
  const bool one_put = plan.resident || (tile.outer == 1 && run == row);
  if (plan.resident) load.transfer(false, plan.source_bytes(), 1, 0, 1);
  if (!plan.resident) load.transfer(false, run, tile.outer, plan.size * row, tile.indices);
  load.transfer(true, one_put ? tile.indices * run : run, tile.outer, plan.whole.indices * row,
                one_put ? 1 : tile.indices);

  const double copies = plan.resident ? 2.5 * tile.outer * ceil_div(tile.inner, config.cpe.vector_lanes) : 0;
  const double batches =
      plan.resident ? 2 : 1 + ceil_div(tile.indices, config.dma.queue_depth) * (one_put ? 1 : 2) + 1;
  return load.estimate(tile.indices * (kCyclesPerIndex + copies), batches);
}

}  // namespace

std::int64_t GatherPlan::tiles() const {
  return ceil_div(whole.outer, tile.outer) * ceil_div(whole.indices, tile.indices) *
         ceil_div(whole.inner, tile.inner);
}

std::optional<GatherPlan> plan_gather(const Dataflow& flow, PrimitiveId id, const Config& config) {
  const Primitive& gather = flow[id];
  const int axis = std::get<Gather>(gather.kind).axis;
  const Layout& layout = flow.places[id].layout;
  GatherPlan plan{.size = flow[gather.inputs[0]].shape[axis], .type = flow.element(id)};
  plan.whole.indices = gather.shape[axis];
  plan.whole.inner = layout.strides[axis];
  plan.whole.outer = element_count(gather.shape) / plan.whole.indices / plan.whole.inner;
  plan.index_type = index_type_of(flow, id);

  std::optional<GatherPlan> best;
  const auto consider = [&](GatherPlan::Extents tile, bool resident) {
    plan.tile = tile;
    plan.resident = resident;
    if (plan.source_bytes() + plan.result_bytes() + 8 * tile.indices + kIndexedReserve > config.cpe.ldm)
      return;
    plan.estimate = estimate_gather(plan, config);
    if (!best || plan.estimate.cycles < best->estimate.cycles) best = plan;
  };
  for (const std::int64_t outer : halvings(plan.whole.outer)) {
    for (const std::int64_t indices : halvings(plan.whole.indices)) {
      consider({outer, indices, plan.whole.inner}, true);
      for (const std::int64_t inner : halvings(plan.whole.inner)) consider({outer, indices, inner}, false);
    }
  }
  return best;
}

}  // namespace swsim::compiler
