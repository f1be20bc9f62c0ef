#include "sim/graph/prune.h"

#include <algorithm>

namespace swsim {

void prune_and_separate(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  for (const ValueId output : graph.outputs) needed[output] = true;

  std::vector<Node> all = std::move(graph.nodes);
  graph.nodes.clear();
  for (auto node = all.rbegin(); node != all.rend(); ++node) {
    ValueId kept = kAbsent;
    for (ValueId& output : node->outputs) {
      if (output != kAbsent && !needed[output]) output = kAbsent;
      if (output != kAbsent) kept = output;
    }
    if (kept == kAbsent) continue;
    for (const ValueId input : node->inputs) {
      if (input != kAbsent) needed[input] = true;
    }
    const bool constant = graph.values[kept].role == Value::Role::kConstant;
    (constant ? graph.folded : graph.nodes).push_back(std::move(*node));
  }
  std::reverse(graph.nodes.begin(), graph.nodes.end());
  std::reverse(graph.folded.begin(), graph.folded.end());
}

}  // namespace swsim
