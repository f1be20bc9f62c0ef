#include "sim/compiler/gather/indexed.h"

#include <fmt/core.h>

#include "sim/compiler/gather/plan.h"
#include "sim/compiler/gather/scatter.h"

namespace swsim::compiler {

std::optional<IndexedPlan> plan_indexed(const Dataflow& flow, PrimitiveId id, const Config& config) {
  if (flow[id].is<Gather>()) {
    const auto plan = plan_gather(flow, id, config);
    if (!plan) return {};
    return IndexedPlan{plan->index_type, plan->estimate,
                       fmt::format("{} indices at a time pick runs of {} elements {}", plan->tile.indices,
                                   plan->tile.inner, plan->resident ? "in LDM" : "by DMA"),
                       [plan, &config] { return emit_gather(*plan, config); }};
  }
  const auto plan = plan_scatter(flow, id, config);
  if (!plan) return {};
  return IndexedPlan{plan->index_type, plan->estimate,
                     fmt::format("a CPE holds {} rows of {} elements, and looks for them among {} indices",
                                 plan->tile.rows, plan->tile.inner, plan->whole.indices),
                     [plan, &config] { return emit_scatter(*plan, config); }};
}

Element index_type_of(const Dataflow& flow, PrimitiveId id) {
  const PrimitiveId indices = flow[id].inputs[1];
  return flow.producers[indices].empty() ? Element::kI64 : flow.element(indices);
}

std::vector<std::int64_t> halvings(std::int64_t size) {
  std::vector<std::int64_t> extents = {size};
  while (extents.back() > 1) extents.push_back(ceil_div(extents.back(), 2));
  return extents;
}

}  // namespace swsim::compiler
