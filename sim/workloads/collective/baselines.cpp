#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/error.h"
#include "sim/workloads/collective/planner.h"
#include "sim/workloads/collective/routes.h"

namespace swsim::collective {
namespace {

Plan plan_from_routes(Kind kind, const Topology& topology, int root,
                      const std::function<std::vector<int>(Message)>& route) {
  Plan plan{kind, topology.nodes, kind == Kind::kAllToAll ? 0 : root};
  const std::vector<Message> messages = messages_of(kind, topology.nodes, root);
  std::size_t length = 2;
  for (const Message message : messages) {
    plan.paths.push_back({route(message), kind == Kind::kBroadcast ? 0 : 1});
    length = std::max(length, plan.paths.back().nodes.size());
    if (length * messages.size() > kMaxPlanEntries) {
      throw Infeasible(topology.name,
                       fmt::format("the plan would have more than {} entries", kMaxPlanEntries));
    }
  }
  for (Path& path : plan.paths) path.nodes.resize(length, int{path.nodes.back()});
  return plan;
}

/// Looks for a cycle through all nodes, depth first and over preferred links first.
class RingSearch {
 public:
  RingSearch(const Routes& routes, int nodes) : routes_(routes), on_ring_(nodes) {}

  /// Without such a cycle, or if it is hard to find, the nodes in order.
  std::vector<int> ring() {
    if (extend(0)) return ring_;
    ring_.resize(on_ring_.size());
    std::iota(ring_.begin(), ring_.end(), 0);
    return ring_;
  }

 private:
  bool extend(int node) {
    if (--tries_ < 0) return false;
    ring_.push_back(node);
    on_ring_[node] = true;
    if (ring_.size() == on_ring_.size()) {
      if (routes_.hops(node, 0) <= 1) return true;
    } else if (can_close()) {
      for (const int next : routes_.neighbours(node)) {
        if (!on_ring_[next] && extend(next)) return true;
      }
    }
    on_ring_[node] = false;
    ring_.pop_back();
    return false;
  }

  bool can_close() const {
    for (int node = 0; node < std::ssize(on_ring_); ++node) {
      if (!on_ring_[node] && routes_.hops(node, 0) == 1) return true;
    }
    return false;
  }

  const Routes& routes_;
  std::vector<bool> on_ring_;
  std::vector<int> ring_;
  int tries_ = 100'000;
};

}  // namespace

Plan direct_plan(Kind kind, const Topology& topology, int root) {
  const Routes routes(topology);
  return plan_from_routes(kind, topology, root,
                          [&](Message message) { return routes.route(message.source, message.destination); });
}

Plan ring_plan(Kind kind, const Topology& topology, int root) {
  const Routes routes(topology);
  const int n = topology.nodes;
  const std::vector<int> ring = RingSearch(routes, n).ring();
  std::vector<int> position(n);
  for (int i = 0; i < n; ++i) position[ring[i]] = i;
  return plan_from_routes(kind, topology, root, [&](Message message) {
    const int start = position[message.source];
    const int forwards = (position[message.destination] - start + n) % n;
    // Messages to the opposite node alternate, which loads both directions alike.
    const int stride = 2 * forwards < n || (2 * forwards == n && start % 2 == 0) ? 1 : n - 1;
    std::vector<int> nodes = {message.source};
    for (int at = start; ring[at] != message.destination; at = (at + stride) % n) {
      const std::vector<int> leg = routes.route(ring[at], ring[(at + stride) % n]);
      nodes.insert(nodes.end(), leg.begin() + 1, leg.end());
    }
    return nodes;
  });
}

}  // namespace swsim::collective
