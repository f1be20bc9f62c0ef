#pragma once

#include "sim/workloads/collective/topology.h"

namespace swsim::collective {

/// Routes with the fewest hops; of those, the ones that take preferred links first.
class Routes {
 public:
  /// Throws InputError unless every node can reach every other.
  explicit Routes(const Topology& topology);

  const std::vector<int>& neighbours(int node) const { return neighbours_[node]; }
  int hops(int from, int to) const { return hops_[from][to]; }
  /// Both ends included.
  std::vector<int> route(int from, int to) const;

 private:
  std::vector<std::vector<int>> neighbours_;
  std::vector<std::vector<int>> hops_;
  std::vector<std::vector<int>> before_;  ///< the last node but one
};

}  // namespace swsim::collective
