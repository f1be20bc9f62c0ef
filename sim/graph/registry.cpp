#include "sim/graph/registry.h"

#include <fmt/format.h>

#include <algorithm>

#include "sim/graph/operators.h"

namespace swsim {
namespace {

const std::map<std::string, Operator>& operators_by_name() {
  static const std::map<std::string, Operator> by_name = [] {
    OperatorTable table;
    for (const auto add_family : {add_attention_operators,
                                  add_constant_operators,
                                  add_dropout_operator,
                                  add_einsum_operator,
                                  add_elementwise_operators,
                                  add_gather_operators,
                                  add_grid_sample_operator,
                                  add_indexing_operators,
                                  add_layout_operators,
                                  add_matrix_operators,
                                  add_normalization_operators,
                                  add_ranking_operators,
                                  add_recurrent_operators,
                                  add_reduction_operators,
                                  add_resize_operators,
                                  add_window_operators,
                                  add_composite_operators,
                                  add_quantised_operators,
                                  add_runtime_attention_operators,
                                  add_runtime_fused_operators,
                                  add_runtime_lstm_operator,
                                  add_runtime_quantised_operators}) {
      add_family(table);
    }
    std::map<std::string, Operator> sorted;
    for (const Operator& op : table) sorted.emplace(op.name, op);
    return sorted;
  }();
  return by_name;
}

}  // namespace

const Operator* find_operator(const std::string& name) {
  const auto found = operators_by_name().find(name);
  return found == operators_by_name().end() ? nullptr : &found->second;
}

const Operator& operator_of(const Node& node) {
  static const OperatorTable of_steps = step_operators();
  static const Operator gradient{.macs = [](const Graph&, const Node& own) { return own.integer("macs"); }};
  if (const Operator* op = find_operator(node.op)) return *op;
  const auto found = std::ranges::find(of_steps, node.op, &Operator::name);
  return found == of_steps.end() ? gradient : *found;
}

std::vector<std::string> operator_notices(const std::set<std::string>& names) {
  std::vector<std::string> expanded;
  bool quantised = false;
  for (const std::string& name : names) {
    const Operator* op = find_operator(name);
    if (op != nullptr && op->expands) expanded.push_back(name);
    quantised = quantised || (op != nullptr && op->quantised);
  }
  std::vector<std::string> notices;
  if (!expanded.empty()) {
    notices.push_back(fmt::format("expanded into standard nodes, which the level none does not fuse: {}",
                                  fmt::join(expanded, ", ")));
  }
  if (quantised) {
    notices.emplace_back(
        "the graph is quantised, but the chip has no 8-bit arithmetic: the integers keep their exact values, "
        "but are stored and timed as floating-point numbers of at least 32 bits, so quantising saves no "
        "time");
  }
  return notices;
}

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const auto& entry : operators_by_name()) names.push_back(entry.first);
  return names;
}

std::int64_t node_macs(const Graph& graph, const Node& node) {
  const Operator& op = operator_of(node);
  return op.macs == nullptr ? 0 : op.macs(graph, node);
}

std::int64_t graph_macs(const Graph& graph) {
  std::int64_t macs = 0;
  for (const Node& node : graph.nodes) macs += node_macs(graph, node);
  return macs;
}

}  // namespace swsim
