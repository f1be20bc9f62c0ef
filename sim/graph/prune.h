#pragma once

#include "sim/graph/graph.h"

namespace swsim {

/// Removes the nodes and optional outputs that no graph output needs, and moves the nodes that define
/// constants to `folded`. Values keep their ids.
void prune_and_separate(Graph& graph);

}  // namespace swsim
