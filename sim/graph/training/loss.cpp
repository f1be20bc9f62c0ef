#include "sim/graph/training/loss.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "models/base/error.h"
#include "sim/graph/attributes.h"
#include "sim/graph/limits.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

constexpr const char* kTargetName = "target";

/// The node that gives a value its elements, whatever shape they have been given since. Null if there is
/// none.
const Node* origin_of(const Graph& graph, ValueId id) {
  static const std::set<std::string> kKeepers = {"Identity", "Flatten",   "Reshape",
                                                 "Squeeze",  "Unsqueeze", "Cast"};
  const auto found =
      std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.outputs[0] == id; });
  if (found == graph.nodes.end()) return nullptr;
  return kKeepers.contains(found->op) ? origin_of(graph, found->inputs[0]) : &*found;
}

ValueId add_target(StepEditor& editor, DataType type, const Shape& shape) {
  if (editor.graph.find(kTargetName) != kAbsent) {
    throw InputError(editor.graph.name,
                     "the loss needs an input called 'target', but a tensor has that name already");
  }
  return editor.graph.inputs.emplace_back(editor.value(kTargetName, Value::Role::kInput, type, shape));
}

void end_with(StepEditor& editor, const std::string& op, const std::vector<ValueId>& inputs,
              const Attributes& attributes, const std::string& place) {
  Graph& graph = editor.graph;
  graph.outputs = {editor.value("loss", Value::Role::kComputed, graph.dtype, {})};
  editor.node(op, kPhaseNames[0], inputs, graph.outputs, attributes, place);
}

void add_cross_entropy(StepEditor& editor, ValueId output) {
  const Graph& graph = editor.graph;
  ValueId logits = output;
  Ints axes = {std::ssize(graph.shape(output)) - 1};
  if (const Node* last = origin_of(graph, output);
      last != nullptr && (last->op == "Softmax" || last->op == "LogSoftmax")) {
    logits = last->inputs[0];
    axes = last->integers("axes");
  }
  const Shape shape = graph.shape(logits);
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
    throw InputError(graph.name, fmt::format("cross-entropy needs two or more classes on the last axis, or "
                                             "on a final Softmax's, but '{}' is {}; try --loss mse",
                                             graph.values[logits].name, shape_text(shape)));
  }
  // The target is shaped after the output that the user sees, if that still ends in the classes.
  if (const Shape& seen = graph.shape(output); seen != shape && seen.back() == shape[classes[0]])
    samples.assign(seen.begin(), seen.end() - 1);
  end_with(editor, "CrossEntropy", {logits, add_target(editor, DataType::kInt, samples)},
           {{"axes", classes}, {"normalises", std::int64_t{1}}, {"reduction", "mean"}},
           graph.name + ": the loss");
}

void add_own_loss(StepEditor& editor, const NodeSpec& own) {
  const Graph& graph = editor.graph;
  const std::vector<ValueId> inputs = graph.outputs;
  const std::string place = fmt::format("{}: the loss ({})", own.place, own.op);
  Shape samples = graph.shape(inputs[0]);
  if (own.op.starts_with("Reduce"))
    return end_with(editor, own.op, inputs, {{"axes", loops::sequence(0, std::ssize(samples))}}, place);
  const Shape classes = samples.size() < 2 ? Shape{} : Shape{samples[1]};
  if (!classes.empty()) samples.erase(samples.begin() + 1);
  if (classes.empty() || graph.shape(inputs[1]) != samples || graph.type(inputs[1]) != DataType::kInt ||
      (inputs.size() > 2 && graph.shape(inputs[2]) != classes)) {
    throw InputError(
        place,
        fmt::format(
            "mismatched shapes: the scores are {}, so it takes integer targets of {} and weights of {}",
            shape_text(graph.shape(inputs[0])), shape_text(samples), shape_text(classes)));
  }
  Attributes attributes = checked_attributes(own, place);
  attributes["axes"] = Ints{1};
  attributes["normalises"] = std::int64_t{own.op == "SoftmaxCrossEntropyLoss"};
  end_with(editor, "CrossEntropy", inputs, attributes, place);
}

}  // namespace

bool is_final_loss(const NodeSpec& spec, std::size_t inputs) {
  if (spec.op == "SoftmaxCrossEntropyLoss" || spec.op == "NegativeLogLikelihoodLoss")
    return inputs == 2 || inputs == 3;
  if ((spec.op != "ReduceMean" && spec.op != "ReduceSum") || inputs != 1) return false;
  const Attributes attributes = checked_attributes(spec, spec.place);
  const auto is_set = [&](const char* key) {
    return attributes.contains(key) && attributes.at(key) != Attribute(std::int64_t{0});
  };
  return !is_set("axes") && !is_set("keepdims") && !is_set("noop_with_empty_axes");
}

void add_loss(StepEditor& editor, std::optional<Loss> loss, const std::optional<NodeSpec>& own) {
  Graph& graph = editor.graph;
  const ValueId output = graph.outputs[0];
  if (!is_floating(graph.type(output))) {
    throw InputError(graph.name, fmt::format("the first output, '{}', is not floating, so it has no gradient",
                                             graph.values[output].name));
  }
  if (own) return add_own_loss(editor, *own);
  graph.outputs = {output};
  if (!loss && graph.shape(output).empty()) return;
  if (loss != Loss::kMeanSquaredError) return add_cross_entropy(editor, output);
  const ValueId target = add_target(editor, graph.dtype, Shape(graph.shape(output)));
  end_with(editor, "MeanSquaredError", {output, target}, {}, graph.name + ": the loss");
}

void check_target(const Graph& graph, const std::string& name, const std::string& file) {
  const auto loss = std::ranges::find(graph.nodes, "CrossEntropy", &Node::op);
  if (loss == graph.nodes.end() || graph.values[loss->inputs[1]].name != name) return;
  const std::int64_t classes = graph.shape(loss->inputs[0])[loss->integers("axes")[0]];
  const auto targets = graph.values[loss->inputs[1]].read();
  for (std::size_t i = 0; i < targets->data.size(); ++i) {
    const std::int64_t target = std::llround(targets->data[i]);
    if ((target >= 0 && target < classes) ||
        (loss->has("ignore_index") && target == loss->integer("ignore_index")))
      continue;
    throw InputError(file,
                     fmt::format("element {} is {}, but the classes are 0 to {}", i, target, classes - 1));
  }
}

}  // namespace swsim
