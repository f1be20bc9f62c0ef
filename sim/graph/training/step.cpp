#include "sim/graph/training/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "models/base/error.h"
#include "sim/graph/limits.h"
#include "sim/graph/operators.h"
#include "sim/graph/prune.h"
#include "sim/graph/registry.h"
#include "sim/graph/training/forward.h"
#include "sim/graph/training/loss.h"
#include "sim/graph/training/weights.h"

namespace swsim {
namespace {

/// A product's gradients each take as many as it does. A recurrent layer has one product for each of its
/// two weights, and the first of its gradients also goes back through the steps.
std::int64_t gradient_macs(const Graph& graph, const Node& node, int slot, bool is_first) {
  const std::int64_t macs = node_macs(graph, node);
  if (!node.has("hidden_size")) return slot < 2 ? macs : 0;
  const std::int64_t width = graph.shape(node.inputs[0]).back();
  const std::int64_t of_inputs = macs / (width + node.integer("hidden_size")) * width;
  return (slot < 2 ? of_inputs : slot == 2 ? macs - of_inputs : 0) + (is_first ? macs - of_inputs : 0);
}

/// Goes back through the forward nodes. A weight is updated as soon as its gradient is whole.
class BackwardWriter {
 public:
  BackwardWriter(StepEditor& editor, const Training& training, const std::vector<ValueId>& trained)
      : editor_(editor),
        graph_(editor.graph),
        training_(training),
        trained_(trained.begin(), trained.end()),
        varies_(graph_.values.size()),
        parts_(graph_.values.size()),
        first_readers_(graph_.nodes.size()) {
    std::set<ValueId> unread = trained_;
    for (const ValueId weight : trained) varies_[weight] = true;
    for (int index = 0; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      for (const ValueId input : node.inputs) {
        if (unread.erase(input) > 0) first_readers_[index].push_back(input);
      }
      const bool varies = std::ranges::any_of(node.inputs, [&](ValueId id) { return has_gradient(id); });
      for (const ValueId output : node.outputs) {
        if (output != kAbsent) varies_[output] = varies && is_floating(graph_.type(output));
      }
    }
  }

  void run() {
    const ValueId one = editor_.filled("loss.grad", Value::Role::kConstant, graph_.dtype, {}, 1);
    graph_.values[one].scalar = 1;
    parts_[graph_.outputs[0]] = {one};
    for (int index = static_cast<int>(first_readers_.size()) - 1; index >= 0; --index) {
      add_gradients(index);
      for (const ValueId weight : first_readers_[index]) {
        if (!parts_[weight].empty()) add_update(weight, gradients[weight] = total(weight));
      }
    }
  }

  std::map<ValueId, ValueId> gradients;
  std::map<ValueId, ValueId> successors;

 private:
  bool has_gradient(ValueId id) const { return id != kAbsent && varies_[id]; }

  ValueId total(ValueId id) {
    if (id == kAbsent || parts_[id].empty()) return kAbsent;
    if (parts_[id].size() == 1) return parts_[id][0];
    const ValueId sum = editor_.computed_like(id, ".grad.sum");
    editor_.node("Sum", kPhaseNames[1], parts_[id], {sum}, {}, place_of("the gradient", id));
    return sum;
  }

  /// Last input first: a bias's and a weight's sums are what a normalisation's data needs.
  void add_gradients(int index) {
    const Node node = graph_.nodes[index];
    std::vector<ValueId> given;
    given.reserve(node.outputs.size());
    for (const ValueId output : node.outputs) given.push_back(total(output));
    if (std::ranges::count(given, kAbsent) == std::ssize(given)) return;
    bool is_first = true;
    for (int slot = static_cast<int>(node.inputs.size()) - 1; slot >= 0; --slot) {
      if (!has_gradient(node.inputs[slot])) continue;
      const ValueId part = editor_.computed_like(node.inputs[slot], ".grad");
      parts_[node.inputs[slot]].push_back(part);
      const std::int64_t macs = gradient_macs(graph_, node, slot, std::exchange(is_first, false));
      editor_.node(node.op + "Grad", kPhaseNames[1], given, {part},
                   {{"gradient_of", Ints{index, slot}}, {"macs", macs}}, node.place + ", backwards");
    }
  }

  /// The constants are PyTorch's.
  void add_update(ValueId weight, ValueId gradient) {
    if (training_.optimizer == Optimizer::kNone) return;
    struct Kind {
      const char* op;
      std::vector<const char*> state;
    };
    const std::array<Kind, 3> kinds = {
        {{"Sgd", {}}, {"Momentum", {".momentum"}}, {"Adam", {".exp_avg", ".exp_avg_sq"}}}};
    const Kind& kind = kinds.at(static_cast<int>(training_.optimizer));
    std::vector<ValueId> inputs = {weight, gradient};
    std::vector<ValueId> outputs = {successors[weight] = editor_.computed_like(weight, ".next")};
    for (const char* suffix : kind.state) {
      inputs.push_back(editor_.filled(graph_.values[weight].name + suffix, Value::Role::kInput, graph_.dtype,
                                      graph_.shape(weight), 0));
      outputs.push_back(successors[inputs.back()] = editor_.computed_like(inputs.back(), ".next"));
    }
    const Attributes constants = {{"rate", training_.learning_rate()},
                                  {"decay", 0.9},
                                  {"square_decay", 0.999},
                                  {"epsilon", 1e-8},
                                  {"step", training_.step}};
    editor_.node(kind.op, kPhaseNames[2], inputs, outputs, constants, place_of("the update", weight));
  }

  std::string place_of(const char* what, ValueId id) const {
    return fmt::format("{}: {} of '{}'", graph_.name, what, graph_.values[id].name);
  }

  StepEditor& editor_;
  Graph& graph_;
  const Training& training_;
  std::set<ValueId> trained_;
  std::vector<bool> varies_;                         ///< with a trained weight
  std::vector<std::vector<ValueId>> parts_;          ///< of each value's gradient, one for each reader
  std::vector<std::vector<ValueId>> first_readers_;  ///< for each forward node, the weights it is that of
};

void refuse_quantised(const Graph& graph) {
  for (const std::vector<Node>* nodes : {&graph.nodes, &graph.folded}) {
    for (const Node& node : *nodes) {
      if (operator_of(node).quantised)
        throw InputError(node.place, "a quantised graph cannot be trained: integers have no gradient");
    }
  }
}

/// Returns how many nodes that ran are left out.
std::size_t keep_what_loss_needs(Graph& graph) {
  const std::size_t before = graph.nodes.size();
  graph.nodes.insert(graph.nodes.begin(), graph.folded.begin(), graph.folded.end());
  graph.folded.clear();
  prune_and_separate(graph);
  return before - graph.nodes.size();
}

}  // namespace

TrainingStep make_step(Graph& graph, const TrainedModel& model, const Training& training,
                       std::vector<std::string>& notices) {
  refuse_quantised(graph);
  const std::vector<ValueId> candidates = separate_weights(graph, model.parameters);
  std::vector<ValueId> trained = choose_trained(graph, candidates, training.frozen, notices);
  // The weights of a loss's classes are no parameters.
  if (model.loss && graph.outputs.size() > 2) std::erase(trained, graph.outputs[2]);
  unfold(graph, trained);
  StepEditor editor(graph);
  const bool several = !model.loss && graph.outputs.size() > 1;
  add_loss(editor, training.loss, model.loss);
  TrainingStep step;
  if (const std::size_t dropped = keep_what_loss_needs(graph); several && dropped > 1) {
    notices.push_back(fmt::format(
        "the loss is on the first output, so {} nodes that it does not need are left out", dropped));
  }
  std::map<ValueId, ValueId> successors = use_batch_statistics(editor, notices);
  std::erase_if(successors,
                [&](const auto& pair) { return !std::ranges::binary_search(candidates, pair.first); });
  for (const auto& pair : successors) step.replaced.push_back(pair.first);
  unfold(graph, step.replaced);
  seed_dropouts(editor, training.step);
  for (Node& node : graph.nodes) node.attributes["phase"] = std::string(kPhaseNames[0]);

  if (graph.storage) {
    notices.emplace_back(
        "in 16 bits a step keeps no FP32 copy of the weights or of the optimizer's state, and does not scale "
        "the loss; Adam's squares underflow in FP16");
  }

  BackwardWriter backward(editor, training, trained);
  backward.run();
  if (backward.gradients.empty()) {
    throw InputError(graph.name, std::string("--train: the loss depends on no floating weight") +
                                     (training.frozen.empty() ? "" : " that --freeze leaves"));
  }
  for (const auto& [weight, gradient] : backward.gradients) {
    step.weights.push_back(weight);
    graph.outputs.push_back(gradient);
  }
  for (const auto& pair : backward.successors) step.replaced.push_back(pair.first);
  successors.merge(backward.successors);
  for (const ValueId old : step.replaced) graph.outputs.push_back(successors[old]);
  return step;
}

std::string phase_of(const Node& node) {
  return node.has("phase") ? node.text("phase") : "";
}

bool is_step(const Graph& graph) {
  return !graph.nodes.empty() && graph.nodes[0].has("phase");
}

std::optional<GradientOf> gradient_of(const Node& node) {
  if (!node.has("gradient_of")) return std::nullopt;
  const Ints& pair = node.integers("gradient_of");
  return GradientOf{static_cast<int>(pair[0]), static_cast<int>(pair[1])};
}

}  // namespace swsim
