#include "sim/workloads/collective/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"

namespace swsim::collective {
namespace {

/// The link for each ordered pair of nodes, or null.
std::vector<const Link*> link_table(const Topology& topology) {
  std::vector<const Link*> table(static_cast<std::size_t>(topology.nodes) * topology.nodes);
  for (const Link& link : topology.links) {
    if (link.to.size() == 1) table[link.from * topology.nodes + link.to[0]] = &link;
  }
  return table;
}

}  // namespace

void check_links(const Plan& plan, const Topology& topology, const std::string& place) {
  if (plan.nodes > topology.nodes) {
    throw Infeasible(place, fmt::format("the plan has {} nodes, and {} has {}", plan.nodes, topology.name,
                                        topology.nodes));
  }
  const std::vector<const Link*> links = link_table(topology);
  for (const Hop& hop : hops_of(plan)) {
    if (links[hop.from * topology.nodes + hop.to] != nullptr) continue;
    throw Infeasible(place, fmt::format("step {} goes from {} to {}, and {} has no such link", hop.step + 1,
                                        hop.from, hop.to, topology.name));
  }
}

double queued_seconds(const Plan& plan, const Topology& topology, double message_bytes) {
  const std::vector<const Link*> links = link_table(topology);
  std::vector<double> link_free(topology.resources);
  std::vector<double> arrived;
  double end = 0;
  for (const Hop& hop : hops_of(plan)) {
    const Demand& link = links[hop.from * topology.nodes + hop.to]->demands.front();
    const double start = std::max(link_free[link.resource], hop.previous < 0 ? 0 : arrived[hop.previous]);
    const double bytes = message_bytes * hop.chunks / plan.chunks;
    link_free[link.resource] = arrived.emplace_back(start + topology.latency + bytes * link.seconds_per_byte);
    end = std::max(end, arrived.back());
  }
  return end;
}

}  // namespace swsim::collective
