#include "sim/graph/folding.h"

#include "sim/graph/reference.h"

namespace swsim {

Folder::Folder(const Graph& graph, std::function<const Node*(ValueId)> definition, ValueSource leaf,
               std::int64_t kept_elements)
    : graph_(graph),
      definition_(std::move(definition)),
      leaf_(std::move(leaf)),
      kept_elements_(kept_elements) {}

std::shared_ptr<const Tensor> Folder::get(ValueId id) {
  contents_.resize(graph_.values.size());
  std::vector<ValueId> filled;
  // A chain of constants can be as long as the graph, so this keeps its own stack.
  std::vector<ValueId> pending{id};
  while (!pending.empty()) {
    const ValueId next = pending.back();
    const Value& value = graph_.values[next];
    if (contents_[next]) {
      pending.pop_back();
    } else if (element_count(value.shape) == 0) {
      contents_[next] = std::make_shared<Tensor>(Tensor{value.type, value.shape, {}});
    } else if (const Node* node = definition_(next)) {
      for (const ValueId input : node->inputs) {
        if (input != kAbsent && !contents_[input]) pending.push_back(input);
      }
      if (pending.back() != next) continue;
      evaluate(*node);
      filled.insert(filled.end(), node->outputs.begin(), node->outputs.end());
    } else {
      contents_[next] = leaf_(next);
      if (!contents_[next]) return nullptr;
      filled.push_back(next);
    }
  }
  std::shared_ptr<const Tensor> result = contents_[id];
  for (const ValueId done : filled) {
    if (done != kAbsent && element_count(graph_.shape(done)) > kept_elements_) contents_[done].reset();
  }
  return result;
}

void Folder::evaluate(const Node& node) {
  std::vector<const Tensor*> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId input : node.inputs)
    inputs.push_back(input == kAbsent ? nullptr : contents_[input].get());
  std::vector<Tensor> outputs = evaluate_node(graph_, node, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent)
      contents_[node.outputs[i]] = std::make_shared<Tensor>(std::move(outputs[i]));
  }
}

}  // namespace swsim
