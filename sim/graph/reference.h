// The reference evaluation: plain loops in double that share no code with the compiler.
#pragma once

#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

/// Operators compute in double, whatever the type. This rounds their result to the values that its type has.
void settle_to_type(Tensor& tensor);

/// Rounds a floating tensor to the values that kF16 or kBF16 has.
void settle_to_storage(Tensor& tensor, DataType storage);

/// The tensor as that type, with FP32's values if it is FP32. It is copied only if it changes.
std::shared_ptr<const Tensor> rounded_to(DataType type, std::shared_ptr<const Tensor> tensor);

/// The graph's outputs, in order. Throws InputError for an index that is out of range.
std::vector<Tensor> evaluate_reference(const Graph& graph, const ValueSource& values);

/// The same, where `evaluate` stands in for evaluate_node.
using NodeEvaluator = std::function<std::vector<Tensor>(const Node&, std::vector<const Tensor*> inputs)>;
std::vector<Tensor> evaluate_with(const Graph& graph, const ValueSource& values,
                                  const NodeEvaluator& evaluate);

/// One node's outputs. `inputs` has a null for each absent input. A folded node's attribute `precision`
/// overrides the graph's floating type.
std::vector<Tensor> evaluate_node(const Graph& graph, const Node& node,
                                  const std::vector<const Tensor*>& inputs);

}  // namespace swsim
