// What a run says of a training step.
#pragma once

#include "sim/graph/training/step.h"
#include "sim/run/result.h"

namespace swsim {

/// A file for each of the step's outputs, without its extension: loss, gradients/NAME and next/NAME.
std::vector<std::string> step_output_names(const Graph& graph, const TrainingStep& step);

/// Of the kernels whose last node is in that phase.
Cycles phase_cycles(const RunResult& result, std::string_view phase);

/// Holds the gradients among a step's `outputs` against finite differences.
GradientCheck check_gradients(const Graph& graph, const TrainingStep& step, const ValueSource& values,
                              const std::vector<Tensor>& outputs);

}  // namespace swsim
