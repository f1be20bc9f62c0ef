#pragma once

#include <cstdint>
#include <functional>
#include <vector>

namespace swsim::compiler {

/// A local search over a grid: each variable takes one of `sizes[i]` ordered values, and a point is an index
/// for each. From every start it scans one variable at a time, then trades pairs against each other, which is
/// how to move along a limit such as LDM's size. Returns the cheapest point that it saw.
std::vector<int> descend(const std::vector<int>& sizes, const std::vector<std::vector<int>>& starts,
                         const std::function<double(const std::vector<int>&)>& cost);

}  // namespace swsim::compiler
