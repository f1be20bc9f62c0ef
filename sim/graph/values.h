// The contents of a graph's inputs and constants.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/graph/graph.h"

namespace swsim {

struct ValueOptions {
  std::uint64_t seed = 1;
  /// Told when random values first stand in for missing inputs, and for missing weights.
  std::function<void(const std::string&)> notice;
};

/// Gives each input or constant: what the user or the workload gave, what folding computes, or else seeded
/// random values that are valid for their consumers. A value is the same whenever it is asked for, and is
/// rounded to the graph's type. Large tensors are not kept. The result keeps no reference to `graph`.
ValueSource make_value_source(const Graph& graph, const ValueOptions& options = {});

}  // namespace swsim
