#include "sim/graph/training/forward.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "models/base/error.h"
#include "sim/graph/limits.h"
#include "sim/graph/training/dropout.h"

namespace swsim {
namespace {

const Node* producer_of(const Graph& graph, ValueId id) {
  const auto found =
      std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.outputs[0] == id; });
  if (found == graph.nodes.end()) return nullptr;
  return found->op == "Identity" ? producer_of(graph, found->inputs[0]) : &*found;
}

ValueId add_target(StepEditor& editor, DataType type, const Shape& shape) {
  if (editor.graph.find(kTargetName) != kAbsent) {
    throw InputError(editor.graph.name,
                     "the loss needs an input called 'target', but a tensor has that name already");
  }
  return editor.graph.inputs.emplace_back(editor.value(kTargetName, Value::Role::kInput, type, shape));
}

/// Returns the logits and the target, and sets the classes' axis.
std::vector<ValueId> cross_entropy_inputs(StepEditor& editor, ValueId output, Attributes& attributes) {
  const Graph& graph = editor.graph;
  const Shape shape = graph.shape(output);
  Ints axes = {std::ssize(shape) - 1};
  if (const Node* last = producer_of(graph, output); last != nullptr && last->op == "Softmax") {
    output = last->inputs[0];
    axes = last->integers("axes");
  }
  Shape samples;
  Ints classes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      samples.push_back(shape[axis]);
    } else if (shape[axis] > 1) {
      classes.push_back(axis);
    }
  }
  if (classes.size() != 1) {
    throw InputError(graph.name,
                     fmt::format("cross-entropy needs one axis of two or more classes, but '{}' is "
                                 "{}; try --loss mse",
                                 graph.values[output].name, shape_text(shape)));
  }
  attributes["axes"] = classes;
  return {output, add_target(editor, DataType::kInt, samples)};
}

/// Odd numbers below half the period, which the standard fixes for a seed.
ValueId add_keys(StepEditor& editor, const Shape& shape) {
  const ValueId id = editor.value("dropout.keys", Value::Role::kConstant, DataType::kInt, shape);
  editor.graph.values[id].read = [shape, id] {
    auto keys = std::make_shared<Tensor>(allocate_tensor(DataType::kInt, shape, "a Dropout's keys"));
    std::mt19937 random(id);
    for (double& key : keys->data) key = static_cast<double>(random() % (kDropoutPeriod / 2) | 1);
    return keys;
  };
  return id;
}

}  // namespace

std::string add_loss(StepEditor& editor, std::optional<Loss> loss) {
  Graph& graph = editor.graph;
  const ValueId output = graph.outputs[0];
  if (!is_floating(graph.type(output))) {
    throw InputError(graph.name, fmt::format("the first output, '{}', is not floating, so it has no gradient",
                                             graph.values[output].name));
  }
  graph.outputs = {output};
  if (!loss && graph.shape(output).empty()) return "own";
  const bool squares = loss == Loss::kMeanSquaredError;
  Attributes attributes;
  const std::vector<ValueId> inputs =
      squares ? std::vector{output, add_target(editor, graph.dtype, graph.shape(output))}
              : cross_entropy_inputs(editor, output, attributes);
  graph.outputs = {editor.value("loss", Value::Role::kComputed, graph.dtype, {})};
  editor.node(squares ? "MeanSquaredError" : "CrossEntropy", kPhaseNames[0], inputs, graph.outputs,
              attributes, graph.name + ": the loss");
  return std::string(kLossNames[static_cast<int>(loss.value_or(Loss::kCrossEntropy))]);
}

std::map<ValueId, ValueId> use_batch_statistics(StepEditor& editor) {
  constexpr int kFirstStatistic = 3;
  Graph& graph = editor.graph;
  std::map<ValueId, ValueId> successors;
  for (Node& node : graph.nodes) {
    if (node.op != "BatchNormalization") continue;
    node.attributes["training_mode"] = std::int64_t{1};
    node.outputs.resize(3, kAbsent);
    for (const int which : {0, 1}) {
      ValueId& statistic = node.inputs[kFirstStatistic + which];
      if (graph.values[statistic].role == Value::Role::kComputed) continue;
      ValueId& next = node.outputs[1 + which];
      if (next == kAbsent) next = editor.computed_like(statistic, ".next");
      // A layer that runs twice goes on from its own update.
      const auto [latest, is_first] = successors.emplace(statistic, next);
      if (!is_first) statistic = std::exchange(latest->second, next);
    }
  }
  return successors;
}

void seed_dropouts(StepEditor& editor, std::int64_t step) {
  Graph& graph = editor.graph;
  ValueId seed = kAbsent;
  for (Node& node : graph.nodes) {
    if (node.op != "Dropout" || !node.has("ratio")) continue;
    if (seed == kAbsent) {
      const auto number = static_cast<double>(std::mt19937(step)() % (kDropoutPeriod / 2));
      seed = editor.filled("dropout.seed", Value::Role::kInput, DataType::kInt, {}, number);
    }
    Shape rows = graph.shape(node.inputs[0]);
    const Shape columns = rows.empty() ? Shape{} : Shape{std::exchange(rows.back(), 1)};
    node.inputs = {node.inputs[0], seed, add_keys(editor, rows), add_keys(editor, columns)};
  }
}

}  // namespace swsim
