// From a graph to a trace.
#pragma once

#include "sim/codegen/compiled.h"
#include "sim/graph/graph.h"

namespace swsim {

/// Simulates a program, and gives the cycles of each launch.
using Stopwatch = std::function<std::vector<Cycles>(const Program&)>;

/// With a `stopwatch`, plans that the cost model cannot tell apart are tried. `values` is asked only for
/// index tensors until `pack` or `unpack` is called. The result keeps no reference to `graph`. Throws
/// Infeasible if a node does not fit, and InputError for a cut or a schedule that cannot be obeyed.
Compiled compile(const Graph& graph, const ValueSource& values, const Config& config,
                 const CompileOptions& options, const Stopwatch& stopwatch = {});

}  // namespace swsim
