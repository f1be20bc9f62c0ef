// The chip as the planner sees it. These rates only rank plans: reported times come from simulating them.
#include <fmt/core.h>

#include "models/base/error.h"
#include "sim/workloads/collective/bus_schedule.h"

namespace swsim::collective {
namespace {

/// A hop is a read and a write by the sender's DMA engine, and a step is a launch.
Topology memory_topology(const Config& config) {
  const int groups = config.core_groups;
  Topology topology{"the chip", groups, groups};
  topology.latency = static_cast<double>(config.mpe.launch + config.mpe.join) / config.clock;
  const double seconds_per_byte = 2 * groups / config.peak_dram_bytes_per_second();
  for (int from = 0; from < groups; ++from) {
    for (int to = 0; to < groups; ++to) {
      if (to != from) topology.links.push_back({from, {to}, {{from, seconds_per_byte}}});
    }
  }
  return topology;
}

/// An item takes one cycle of its bus, and two of the sender's and each receiver's P1.
Topology bus_topology(const Config& config, Scope scope) {
  const Grid grid = grid_of(config, scope);
  const int nodes = grid.rows * grid.columns;
  if (nodes > kMaxNodes)
    throw Infeasible("collective", fmt::format("the mesh has more than {} CPEs", kMaxNodes));
  Topology topology{fmt::format("the {}", kScopeNames[static_cast<int>(scope)]), nodes,
                    nodes + grid.rows + grid.columns};
  topology.latency = static_cast<double>(config.mesh.latency + config.mesh.barrier) / config.clock;
  const double cycle = 1 / (config.clock * config.cpe.vector_lanes * 8);
  const auto add_link = [&](int from, Bus bus, const std::vector<int>& to) {
    Link link{from, to, {{nodes + grid.line(from, bus), cycle}, {from, 2 * cycle}}};
    for (const int receiver : to) link.demands.push_back({receiver, 2 * cycle});
    topology.links.push_back(std::move(link));
  };
  for (int from = 0; from < nodes; ++from) {
    for (const Bus bus : {Bus::kRow, Bus::kColumn}) {
      const std::vector<int> others = grid.others_on(from, bus);
      for (const int to : others) add_link(from, bus, {to});
      if (others.size() > 1) add_link(from, bus, others);
    }
  }
  return topology;
}

}  // namespace

Topology chip_topology(const Config& config, Scope scope) {
  return scope == Scope::kGroups ? memory_topology(config) : bus_topology(config, scope);
}

}  // namespace swsim::collective
