// Checks a step's results with the reference evaluation, which knows only the forward nodes and the updates.
#pragma once

#include <string>
#include <vector>

#include "sim/graph/training/step.h"

namespace swsim {

/// The step without its backward nodes, and values that give the gradients among `outputs` in their place.
/// They refer to `outputs`.
std::pair<Graph, ValueSource> around_gradients(const Graph& graph, const TrainingStep& step,
                                               const ValueSource& values, const std::vector<Tensor>& outputs);

struct SlopeError {
  double error = 0;  ///< relative to the length of the gradients
  std::string where;
};

/// Compares the gradients among `outputs` with central differences of the loss in FP64, along seeded
/// directions: one for each weight, or in a large graph fewer that several share. It tries shorter steps
/// until the error is below `enough`, as a step may cross a kink.
SlopeError check_slopes(const Graph& graph, const TrainingStep& step, const ValueSource& values,
                        const std::vector<Tensor>& outputs, double enough);

}  // namespace swsim
