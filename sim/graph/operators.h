// What the rest of the program may ask about operators.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

/// ONNX's names, sorted.
std::vector<std::string> supported_operators();

/// Multiply-accumulates that convolutions and matrix products define, from shapes; no bias.
std::int64_t node_macs(const Graph& graph, const Node& node);
std::int64_t graph_macs(const Graph& graph);

}  // namespace swsim
