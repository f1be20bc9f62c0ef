#include "sim/graph/reference.h"

#include <algorithm>
#include <cmath>

#include "models/base/half.h"
#include "sim/graph/registry.h"

namespace swsim {

void settle_to_type(Tensor& tensor) {
  if (tensor.type == DataType::kF64) return;
  for (double& item : tensor.data) {
    item = tensor.type == DataType::kF32    ? double{static_cast<float>(item)}
           : tensor.type == DataType::kBool ? item != 0
                                            : std::trunc(item) + 0.0;
  }
}

void settle_to_storage(Tensor& tensor, DataType storage) {
  if (!is_floating(tensor.type)) return;
  for (double& item : tensor.data) {
    const auto single = static_cast<float>(item);
    item = storage == DataType::kF16 ? f16_value(f16_bits(single)) : bf16_value(bf16_bits(single));
  }
}

std::shared_ptr<const Tensor> rounded_to(DataType type, std::shared_ptr<const Tensor> tensor) {
  const auto is_float = [](double item) { return item == static_cast<float>(item); };
  if (tensor->type == type &&
      (type != DataType::kF32 || std::all_of(tensor->data.begin(), tensor->data.end(), is_float))) {
    return tensor;
  }
  auto copy = std::make_shared<Tensor>(*tensor);
  copy->type = type;
  if (type == DataType::kF32) {
    for (double& item : copy->data) item = static_cast<float>(item);
  }
  return copy;
}

std::vector<Tensor> evaluate_node(const Graph& graph, const Node& node,
                                  const std::vector<const Tensor*>& inputs) {
  std::vector<Tensor> outputs(node.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] == kAbsent) continue;
    const Value& value = graph.values[node.outputs[i]];
    outputs[i] = allocate_tensor(value.type, value.shape, value.name);
  }
  operator_of(node).evaluate({node, inputs, outputs});
  for (Tensor& output : outputs) {
    if (node.has("precision") && is_floating(output.type))
      output.type = node.text("precision") == "f32" ? DataType::kF32 : DataType::kF64;
    settle_to_type(output);
  }
  return outputs;
}

std::vector<Tensor> evaluate_reference(const Graph& graph, const ValueSource& values) {
  return evaluate_with(graph, values, [&](const Node& node, const std::vector<const Tensor*>& inputs) {
    return evaluate_node(graph, node, inputs);
  });
}

std::vector<Tensor> evaluate_with(const Graph& graph, const ValueSource& values,
                                  const NodeEvaluator& evaluate) {
  std::vector<int> uses_left(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) ++uses_left[input];
    }
  }
  for (const ValueId output : graph.outputs) ++uses_left[output];

  std::vector<std::shared_ptr<const Tensor>> live(graph.values.size());
  const auto fetch = [&](ValueId id) {
    if (!live[id]) live[id] = values(id);
    return live[id].get();
  };
  for (const Node& node : graph.nodes) {
    std::vector<const Tensor*> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) inputs.push_back(input == kAbsent ? nullptr : fetch(input));
    std::vector<Tensor> outputs = evaluate(node, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent) live[node.outputs[i]] = std::make_shared<Tensor>(std::move(outputs[i]));
    }
    for (const ValueId input : node.inputs) {
      if (input != kAbsent && --uses_left[input] == 0) live[input].reset();
    }
  }
  std::vector<Tensor> results;
  results.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) results.push_back(*fetch(output));
  return results;
}

}  // namespace swsim
