// The axes along which an operator treats each slice on its own.
#pragma once

#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

inline constexpr int kNoAxis = -1;

/// One such axis, as each input and output numbers it. An input without it is the same for all slices.
struct Lane {
  std::vector<int> inputs;
  std::vector<int> outputs;
  bool broadcasts = false;  ///< whether an input may also have size 1 along it
};

/// The lanes of a canonical node. Reshape and Flatten have none, since they do not keep axes apart.
std::vector<Lane> find_lanes(const Graph& graph, const Node& node);

}  // namespace swsim
