#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace swsim::compiler {

/// Above any kernel's cycles; costs beyond it say how far a tiling is from fitting.
inline constexpr double kDoesNotFit = 1e18;

/// What a point costs, or else a bound below that.
struct Cost {
  double value = 0;
  bool is_bound = false;
};

/// It may answer with a bound, if that is at least `limit`.
using CostFunction = std::function<Cost(const std::vector<int>& point, double limit)>;

/// A local search over a grid: each variable takes one of `sizes[i]` ordered values, and a point is an index
/// for each. From every start it scans one variable at a time, then trades pairs against each other, which is
/// how to move along a limit such as LDM's size. Returns the cheapest point that it saw. It tries no further
/// points nearby if `is_hopeless` says so of that cost.
std::vector<int> descend(const std::vector<int>& sizes, const std::vector<std::vector<int>>& starts,
                         const CostFunction& cost, const std::function<bool(double)>& is_hopeless);

}  // namespace swsim::compiler
