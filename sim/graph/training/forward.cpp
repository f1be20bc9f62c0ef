#include "sim/graph/training/forward.h"

#include <algorithm>
#include <random>
#include <utility>

#include "sim/graph/limits.h"
#include "sim/graph/training/dropout.h"

namespace swsim {
namespace {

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

std::map<ValueId, ValueId> use_batch_statistics(StepEditor& editor, std::vector<std::string>& notices) {
  constexpr int kFirstStatistic = 3;
  Graph& graph = editor.graph;
  std::map<ValueId, ValueId> successors;
  for (Node& node : graph.nodes) {
    if (node.op != "BatchNormalization") continue;
    node.attributes["training_mode"] = std::int64_t{1};
    node.outputs.resize(3, kAbsent);
    if (const Shape& shape = graph.shape(node.inputs[0]); element_count(shape) == shape[1])
      notices.push_back(node.place +
                        ": with one value a channel, its result is its bias and no gradient passes");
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
