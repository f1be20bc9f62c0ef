// Which of a graph's constants change in a training step.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

/// Exporters store equal weights once, and name the others by an Identity. This makes each a tensor of its
/// own, and returns them with the `parameters` and with the stand-ins that a ConstantOfShape fills.
std::vector<ValueId> separate_weights(Graph& graph, const std::vector<std::string>& parameters);

/// Those of the `candidates` that are trained: no running statistic, mask or exporter's constant, and none
/// that matches a glob of `frozen`. Throws InputError for a glob that matches nothing.
std::vector<ValueId> choose_trained(const Graph& graph, const std::vector<ValueId>& candidates,
                                    const std::vector<std::string>& frozen,
                                    std::vector<std::string>& notices);

/// Makes constants data, so that what was folded from them is computed on the chip.
void unfold(Graph& graph, const std::vector<ValueId>& changing);

}  // namespace swsim
