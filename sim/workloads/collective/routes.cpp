#include "sim/workloads/collective/routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"

namespace swsim::collective {

Routes::Routes(const Topology& topology)
    : neighbours_(topology.nodes),
      hops_(topology.nodes, std::vector<int>(topology.nodes, -1)),
      before_(hops_) {
  for (const Link& link : topology.links) {
    if (link.to.size() == 1) neighbours_[link.from].push_back(link.to[0]);
  }
  for (int from = 0; from < topology.nodes; ++from) {
    std::vector<int>& hops = hops_[from];
    std::vector<int> reached = {from};
    hops[from] = 0;
    for (std::size_t i = 0; i < reached.size() && reached.size() < hops.size(); ++i) {
      for (const int next : neighbours_[reached[i]]) {
        if (hops[next] >= 0) continue;
        hops[next] = hops[reached[i]] + 1;
        before_[from][next] = reached[i];
        reached.push_back(next);
      }
    }
    const auto missed = std::find(hops.begin(), hops.end(), -1);
    if (missed != hops.end()) {
      throw InputError(topology.name,
                       fmt::format("no links lead from {} to {}", from, missed - hops.begin()));
    }
  }
}

std::vector<int> Routes::route(int from, int to) const {
  std::vector<int> nodes = {to};
  while (nodes.back() != from) nodes.push_back(before_[from][nodes.back()]);
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

}  // namespace swsim::collective
