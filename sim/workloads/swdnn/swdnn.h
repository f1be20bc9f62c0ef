// A Conv that pins one of swDNN's plans with `schedule:`.
#pragma once

#include "sim/codegen/compiled.h"
#include "sim/graph/graph.h"

namespace swsim {

/// Whether the node has a `schedule:`.
bool pins_swdnn_plan(const Node& node);

/// For a graph in which that Conv stands alone. Throws InputError with the reason if it does not, or if the
/// plans cannot do such a convolution, and Infeasible if this one does not suit the chip.
Compiled compile_swdnn(const Graph& graph, const Node& node, const ValueSource& values, const Config& config);

}  // namespace swsim
