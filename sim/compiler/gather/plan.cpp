#include "sim/compiler/gather/plan.h"

#include <algorithm>

#include "sim/compiler/traffic/traffic.h"

namespace swsim::compiler {
namespace {

constexpr Bytes kGatherReserve = 1024;  ///< LDM for reply words, addresses and alignment
constexpr int kCyclesPerIndex = 30;
constexpr int kCyclesPerTile = 200;
constexpr int kGatherInstructions = 100;

Estimate estimate_gather(const GatherPlan& plan, const Config& config) {
  const GatherPlan::Extents& tile = plan.tile;
  const Bytes element = bytes_of(plan.type);
  const double rounds = static_cast<double>(ceil_div(plan.tiles(), config.cpes()));
  const int groups = static_cast<int>(std::min<std::int64_t>(config.core_groups, plan.tiles()));
  const double tiles = static_cast<double>(ceil_div(plan.tiles(), groups));
  const Bytes run = tile.inner * element;
  const Bytes row = plan.whole.inner * element;
  Traffic traffic;
  const auto add = [&](bool put, Bytes block, std::int64_t blocks, Bytes stride, double requests) {
    const Bytes starts = block | stride | config.dma.transaction;
    traffic.add(config, {put, block, blocks, stride, starts & -starts}, tiles * requests);
  };
  add(false, tile.indices * bytes_of(plan.index_type), 1, 0, 1);
  const bool one_put = plan.resident || (tile.outer == 1 && run == row);
  if (plan.resident) add(false, plan.source_bytes(), 1, 0, 1);
  if (!plan.resident) add(false, run, tile.outer, plan.size * row, tile.indices);
  add(true, one_put ? tile.indices * run : run, tile.outer, plan.whole.indices * row,
      one_put ? 1 : tile.indices);

  const double copies = plan.resident ? 2.5 * tile.outer * ceil_div(tile.inner, config.cpe.vector_lanes) : 0;
  const double batches =
      plan.resident ? 2 : 1 + ceil_div(tile.indices, config.dma.queue_depth) * (one_put ? 1 : 2) + 1;
  Estimate estimate{.compute = rounds * (kCyclesPerTile + tile.indices * (kCyclesPerIndex + copies))};
  estimate.dma = traffic_cycles(config, traffic,
                                static_cast<int>(std::min<double>(tiles, config.cpes_per_group())), groups);
  const double waiting = estimate.compute + rounds * batches * dma_latency(config);
  estimate.cycles = std::max(estimate.dma, waiting) + std::min(estimate.dma, waiting) / (rounds + 1);
  estimate.fetch = cold_fetch_cycles(kGatherInstructions, config);
  estimate.cycles += estimate.fetch;
  return estimate;
}

std::vector<std::int64_t> halvings(std::int64_t size) {
  std::vector<std::int64_t> extents = {size};
  while (extents.back() > 1) extents.push_back(ceil_div(extents.back(), 2));
  return extents;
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
  if (!flow.producers[gather.inputs[1]].empty()) plan.index_type = flow.element(gather.inputs[1]);

  std::optional<GatherPlan> best;
  const auto consider = [&](GatherPlan::Extents tile, bool resident) {
    plan.tile = tile;
    plan.resident = resident;
    if (plan.source_bytes() + plan.result_bytes() + 8 * tile.indices + kGatherReserve > config.cpe.ldm)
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
