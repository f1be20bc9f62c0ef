#include "sim/graph/import/model_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "models/base/edit_distance.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/attributes.h"
#include "sim/graph/limits.h"
#include "sim/graph/operators.h"

namespace swsim {
namespace {

std::string node_label(const NodeSpec& spec) {
  return "node " + quoted_text(spec.name.empty() && !spec.outputs.empty() ? spec.outputs[0] : spec.name);
}

/// A known operator of which the word is a slip of the pen or the start; empty if there is none.
std::string near_operator(const std::string& word) {
  const std::vector<std::string> known = supported_operators();
  const std::string lower = lower_case(word.substr(0, 80));
  std::string nearest = nearest_word(lower, known);
  if (edit_distance(lower, lower_case(nearest)) <= std::clamp<std::size_t>(lower.size() / 3, 1, 2))
    return nearest;
  for (const std::string& name : known) {
    const std::string candidate = lower_case(name);
    const bool swapped =
        edit_distance(lower, candidate) == 2 && std::ranges::is_permutation(lower, candidate);
    if (swapped || (lower.size() > 3 && candidate.starts_with(lower))) return name;
  }
  return "";
}

struct Unsupported {
  const NodeSpec* first = nullptr;
  int count = 0;
};

std::string unsupported_line(const std::string& model, const std::string& feature, const Unsupported& use) {
  const NodeSpec& spec = *use.first;
  const std::string quoted = quoted_text(feature);
  std::string line =
      fmt::format("{} ({}{}{})", quoted, spec.place == model ? "" : spec.place + ", ", node_label(spec),
                  use.count > 1 ? fmt::format(" and {} more", use.count - 1) : "");
  // A file with line numbers was typed by someone, who may have mistyped.
  const std::string near = feature == spec.op && spec.place != model ? near_operator(spec.op) : "";
  return near.empty() ? line : line + "; the nearest known operator is '" + near + "'";
}

/// Goes into functions. The bodies of If and Loop are checked only if they come to run.
void find_unsupported(const Model& model, std::map<std::string, Unsupported>& features,
                      std::set<std::string>& others) {
  others.insert(model.unsupported.begin(), model.unsupported.end());
  for (const ModelNode& node : model.nodes) {
    if (node.bodies.contains(kFunctionBody))
      find_unsupported(*node.bodies.at(kFunctionBody), features, others);
    if (!node.bodies.empty() || node.on_sequences) continue;
    for (const std::string& feature : unsupported_features(node.spec)) {
      Unsupported& use = features[feature];
      if (use.count++ == 0) use.first = &node.spec;
    }
  }
}

/// A node's inputs, and the tensors from outside that its bodies use.
std::vector<std::string> tensors_read(const ModelNode& node) {
  std::vector<std::string> names = node.inputs;
  for (const auto& [key, body] : node.bodies) {
    if (key == kFunctionBody) continue;
    std::set<std::string> used;
    for (const ModelOutput& output : body->outputs) used.insert(output.name);
    for (const ModelNode& inner : body->nodes)
      std::ranges::move(tensors_read(inner), std::inserter(used, used.end()));
    for (const ModelTensor& tensor : body->tensors) used.erase(tensor.name);
    for (const ModelNode& inner : body->nodes) {
      for (const std::string& output : inner.spec.outputs) used.erase(output);
    }
    names.insert(names.end(), used.begin(), used.end());
  }
  return names;
}

constexpr int kLeaf = -1;

/// For each tensor, the node that defines it, or kLeaf.
std::unordered_map<std::string, int> find_producers(const Model& model) {
  std::unordered_map<std::string, int> producers;
  const auto define = [&](const std::string& name, int node, const std::string& place) {
    if (!producers.emplace(name, node).second)
      throw InputError(place, quoted_text(name) + " is defined twice");
  };
  for (const ModelTensor& tensor : model.tensors) define(tensor.name, kLeaf, tensor.place);
  for (int node = 0; node < std::ssize(model.nodes); ++node) {
    for (const std::string& output : model.nodes[node].spec.outputs) {
      if (!output.empty()) define(output, node, model.nodes[node].spec.place);
    }
  }
  const auto refuse_undefined = [&](const std::string& name, const std::string& place) {
    std::vector<std::string> known;
    known.reserve(producers.size());
    for (const auto& entry : producers) known.push_back(entry.first);
    std::sort(known.begin(), known.end());
    // In a large graph, only the neighbours in the alphabet are worth the time.
    constexpr std::ptrdiff_t kReach = 2000;
    const auto middle = std::lower_bound(known.begin(), known.end(), name);
    known = {middle - std::min(kReach, middle - known.begin()),
             middle + std::min(kReach, known.end() - middle)};
    throw InputError(place, unknown_word("tensor", name, known));
  };
  for (const ModelNode& node : model.nodes) {
    for (const std::string& input : tensors_read(node)) {
      if (input.empty() || producers.count(input) != 0) continue;
      refuse_undefined(input, node.spec.place + ": " + node_label(node.spec));
    }
  }
  for (const ModelOutput& output : model.outputs) {
    if (producers.count(output.name) == 0) refuse_undefined(output.name, output.place);
  }
  return producers;
}

}  // namespace

void check_supported(const Model& model) {
  if (model.nodes.size() > kMaxNodes) {
    throw InputError(model.name, fmt::format("the graph is past the limit of {} nodes", kMaxNodes));
  }
  std::map<std::string, Unsupported> features;
  std::set<std::string> others;
  find_unsupported(model, features, others);
  if (features.empty() && others.empty()) return;

  constexpr int kMostLines = 200;
  std::string message = "unsupported operators, attributes or types (swsim list shows the operators):";
  int lines = 0;
  for (const auto& feature : features) {
    if (++lines <= kMostLines)
      message += "\n  " + unsupported_line(model.name, feature.first, feature.second);
  }
  for (const std::string& other : others) {
    if (++lines <= kMostLines) message += "\n  " + other;
  }
  if (lines > kMostLines) message += fmt::format("\n  and {} more", lines - kMostLines);
  throw InputError(model.name, message);
}

void sort_nodes(Model& model) {
  const std::unordered_map<std::string, int> producers = find_producers(model);
  std::vector<int> waiting(model.nodes.size());
  std::vector<std::vector<int>> consumers(model.nodes.size());
  std::set<int> ready;
  for (int node = 0; node < std::ssize(model.nodes); ++node) {
    for (const std::string& input : tensors_read(model.nodes[node])) {
      if (input.empty() || producers.at(input) == kLeaf) continue;
      consumers[producers.at(input)].push_back(node);
      ++waiting[node];
    }
    if (waiting[node] == 0) ready.insert(node);
  }
  std::vector<ModelNode> sorted;
  while (!ready.empty()) {
    const int node = ready.extract(ready.begin()).value();
    sorted.push_back(std::move(model.nodes[node]));
    for (const int consumer : consumers[node]) {
      if (--waiting[consumer] == 0) ready.insert(consumer);
    }
  }
  for (std::size_t node = 0; node < waiting.size(); ++node) {
    const NodeSpec& spec = model.nodes[node].spec;
    if (waiting[node] != 0) throw InputError(spec.place, node_label(spec) + " depends on a cycle of nodes");
  }
  model.nodes = std::move(sorted);
}

}  // namespace swsim
