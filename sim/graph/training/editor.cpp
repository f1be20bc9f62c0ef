#include "sim/graph/training/editor.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "sim/graph/limits.h"

namespace swsim {

StepEditor::StepEditor(Graph& graph) : graph(graph) {
  for (const Value& value : graph.values) value_names_.reserve(value.name);
  for (const std::vector<Node>* nodes : {&graph.folded, &graph.nodes}) {
    for (const Node& node : *nodes) node_names_.reserve(node.name);
  }
}

ValueId StepEditor::value(const std::string& stem, Value::Role role, DataType type, const Shape& shape) {
  graph.values.push_back({value_names_.fresh(stem), role, type, shape});
  return static_cast<ValueId>(graph.values.size()) - 1;
}

ValueId StepEditor::computed_like(ValueId model, const std::string& suffix) {
  return value(graph.values[model].name + suffix, Value::Role::kComputed, graph.dtype, graph.shape(model));
}

ValueId StepEditor::filled(const std::string& stem, Value::Role role, DataType type, const Shape& shape,
                           double number) {
  const ValueId id = value(stem, role, type, shape);
  graph.values[id].read = [like = graph.values[id], number] {
    auto tensor = std::make_shared<Tensor>(allocate_tensor(like.type, like.shape, like.name));
    std::ranges::fill(tensor->data, number);
    return tensor;
  };
  return id;
}

void StepEditor::node(const std::string& op, std::string_view phase, std::vector<ValueId> inputs,
                      std::vector<ValueId> outputs, Attributes attributes, const std::string& place) {
  if (graph.nodes.size() >= kMaxNodes)
    throw InputError(graph.name, fmt::format("the step is past the limit of {} nodes", kMaxNodes));
  attributes["phase"] = std::string(phase);
  const std::string name = node_names_.fresh(graph.values[outputs[0]].name);
  graph.nodes.push_back({name, op, std::move(inputs), std::move(outputs), std::move(attributes), place});
}

}  // namespace swsim
