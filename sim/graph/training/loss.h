// The node that ends a step's forward pass.
#pragma once

#include "sim/graph/training/editor.h"
#include "sim/graph/training/training.h"

namespace swsim {

/// Whether a model's last node is a loss that a step can take over: one of ONNX's two, or a mean or a sum of
/// all elements. The samples are independent up to there, so `--batch` can follow them.
bool is_final_loss(const NodeSpec& spec, std::size_t inputs);

/// Makes the loss the graph's only output. If the model has its `own`, the outputs so far are that node's
/// inputs.
void add_loss(StepEditor& editor, std::optional<Loss> loss, const std::optional<NodeSpec>& own);

/// Throws InputError if a step's given target names a class that the logits lack.
void check_target(const Graph& graph, const std::string& name, const std::string& file);

}  // namespace swsim
