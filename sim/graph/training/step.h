// One training step as a graph: the forward nodes, a loss, a node for each gradient, and the updates.
// A gradient's node only says whose gradient it is. The compiler works out its arithmetic.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/builder.h"
#include "sim/graph/training/training.h"

namespace swsim {

/// The outputs of a step's graph are the loss, a gradient for each of `weights`, and a successor for each of
/// `replaced`.
struct TrainingStep {
  std::vector<ValueId> weights;
  std::vector<ValueId> replaced;  ///< weights, the optimizer's state and running statistics
};

/// What a model's file says beyond its graph.
struct TrainedModel {
  std::vector<std::string> parameters;  ///< the tensors that it calls weights
  std::optional<NodeSpec> loss;         ///< its last node, if that was left out for the step to take over
};

/// Turns `graph` into a step. Throws InputError.
TrainingStep make_step(Graph& graph, const TrainedModel& model, const Training& training,
                       std::vector<std::string>& notices);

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
