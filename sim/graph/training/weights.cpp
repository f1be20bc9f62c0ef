#include "sim/graph/training/weights.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/reference.h"

namespace swsim {
namespace {

using Readers = std::multimap<ValueId, std::pair<const Node*, int>>;

Readers readers_in(const Graph& graph) {
  Readers readers;
  for (const std::vector<Node>* nodes : {&graph.folded, &graph.nodes}) {
    for (const Node& node : *nodes) {
      for (int slot = 0; slot < node.inputs.size(); ++slot)
        readers.emplace(node.inputs[slot], std::pair(&node, slot));
    }
  }
  return readers;
}

/// Whether one of `ops` reads it as an input from `first_slot` on.
bool is_read_by(const Readers& readers, ValueId id, const std::set<std::string>& ops, int first_slot = 0) {
  const auto [first, last] = readers.equal_range(id);
  return std::any_of(first, last, [&](const auto& entry) {
    return ops.contains(entry.second.first->op) && entry.second.second >= first_slot;
  });
}

/// Graph optimisers move constants among the weights, under names such as val_12 or Constant_output_0.
bool is_exporters_number(const Value& value) {
  const std::string name = lower_case(value.name);
  const auto holds = [&](const char* word) { return name.find(word) != std::string::npos; };
  return value.shape.empty() &&
         (std::isdigit(static_cast<unsigned char>(name.back())) != 0 || holds("const") || holds("scalar"));
}

bool is_mask(const Readers& readers, ValueId id, const Value& value) {
  constexpr double kHiding = -1e4;
  if (value.shape.size() < 2 || value.shape.back() != value.shape.end()[-2] || !value.read ||
      !is_read_by(readers, id, {"Add", "Sum", "Where", "Attention", "Slice", "Unsqueeze", "Expand"})) {
    return false;
  }
  const auto contents = value.read();
  return contents && *std::ranges::min_element(contents->data) <= kHiding;
}

}  // namespace

std::vector<ValueId> separate_weights(Graph& graph, const std::vector<std::string>& parameters) {
  const std::set<std::string> names(parameters.begin(), parameters.end());
  std::set<ValueId> weights;
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    if (names.contains(graph.values[id].name)) weights.insert(id);
  }
  const Readers readers = readers_in(graph);
  for (const Node& node : graph.folded) {
    const ValueId result = *std::ranges::max_element(node.outputs);
    Value& value = graph.values[result];
    if (node.op == "Identity" && weights.contains(node.inputs[0])) {
      value.read = graph.values[node.inputs[0]].read;
    } else if (node.op == "ConstantOfShape" &&
               is_read_by(readers, result, {"Conv", "ConvTranspose", "Gemm", "BatchNormalization"}, 1)) {
      Node filler = node;
      filler.outputs = {0};
      value.read = [filler, alone = Graph{.values = {value}}] {
        return std::make_shared<const Tensor>(evaluate_node(alone, filler, {})[0]);
      };
    } else {
      continue;
    }
    weights.insert(result);
  }
  std::erase_if(graph.folded, [&](const Node& node) { return weights.contains(node.outputs[0]); });
  return {weights.begin(), weights.end()};
}

std::vector<ValueId> choose_trained(const Graph& graph, const std::vector<ValueId>& candidates,
                                    const std::vector<std::string>& frozen,
                                    std::vector<std::string>& notices) {
  const Readers readers = readers_in(graph);
  std::vector<ValueId> trained = candidates;
  for (const std::string& glob : frozen) {
    const auto matches = [&](ValueId id) {
      return graph.values[id].name == glob || fnmatch(glob.c_str(), graph.values[id].name.c_str(), 0) == 0;
    };
    std::erase_if(trained, matches);
    if (std::ranges::any_of(candidates, matches)) continue;
    const std::string example =
        candidates.empty() ? "" : "; one is called " + quoted_text(graph.values[candidates[0]].name);
    throw InputError("--freeze " + quoted_text(glob), "no weight's whole name matches it" + example);
  }
  std::erase_if(trained, [&](ValueId id) {
    const Value& value = graph.values[id];
    return !is_floating(value.type) || element_count(value.shape) == 0 ||
           is_read_by(readers, id, {"BatchNormalization"}, 3);
  });
  std::vector<std::string> constants;
  std::erase_if(trained, [&](ValueId id) {
    const bool is_constant = is_exporters_number(graph.values[id]) || is_mask(readers, id, graph.values[id]);
    if (is_constant) constants.push_back(graph.values[id].name);
    return is_constant;
  });
  if (!constants.empty()) {
    notices.push_back(fmt::format(
        "taken for a mask or an exporter's constant, and not trained: {}{}", quoted_text(constants[0]),
        constants.size() > 1 ? fmt::format(" and {} more", constants.size() - 1) : ""));
  }
  return trained;
}

void unfold(Graph& graph, const std::vector<ValueId>& changing) {
  const auto becomes = [&](ValueId id, Value::Role role) {
    graph.values[id].role = role;
    graph.values[id].scalar.reset();
  };
  for (const ValueId id : changing) becomes(id, Value::Role::kInput);
  const auto varies = [&](ValueId id) {
    return id != kAbsent && graph.values[id].role != Value::Role::kConstant;
  };
  // A node defines its outputs after its inputs, so their numbers give the file's order back.
  std::map<ValueId, Node> running;
  const auto add = [&](Node& node) {
    const ValueId first = *std::ranges::find_if(node.outputs, [](ValueId id) { return id != kAbsent; });
    running[first] = std::move(node);
  };
  std::vector<Node> folded;
  for (Node& node : graph.folded) {
    if (std::ranges::none_of(node.inputs, varies)) {
      folded.push_back(std::move(node));
      continue;
    }
    node.attributes.erase("precision");
    node.attributes.erase("stepwise");
    for (const ValueId output : node.outputs) {
      if (output != kAbsent) becomes(output, Value::Role::kComputed);
    }
    add(node);
  }
  graph.folded = std::move(folded);
  for (Node& node : graph.nodes) add(node);
  graph.nodes.clear();
  for (auto& entry : running) graph.nodes.push_back(std::move(entry.second));
}

}  // namespace swsim
