// One training step as a graph: the forward nodes, a loss, a node for each gradient, and the updates.
// A gradient's node only says whose gradient it is. The compiler works out its arithmetic.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/graph.h"
#include "sim/graph/training/training.h"

namespace swsim {

/// The outputs of a step's graph are the loss, a gradient for each of `weights`, and a successor for each of
/// `replaced`.
struct TrainingStep {
  std::vector<ValueId> weights;
  std::vector<ValueId> replaced;  ///< weights, the optimizer's state and running statistics
  std::string loss;               ///< one of kLossNames, or "own"
};

/// Turns `graph` into a step. `parameters` names the tensors that its file calls weights. Throws InputError.
TrainingStep make_step(Graph& graph, const std::vector<std::string>& parameters, const Training& training,
                       std::vector<std::string>& notices);

/// Throws InputError if a step's given target names a class that the output lacks.
void check_target(const Graph& graph, const std::string& file);

/// One of kPhaseNames in a step, and otherwise empty.
std::string phase_of(const Node& node);
bool is_step(const Graph& graph);

/// Such a node's inputs are the gradients of another node's outputs, and its output is that of one input.
struct GradientOf {
  int node = 0;
  int slot = 0;
};
std::optional<GradientOf> gradient_of(const Node& node);

}  // namespace swsim
