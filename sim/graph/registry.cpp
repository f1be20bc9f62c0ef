#include "sim/graph/registry.h"

#include <algorithm>

#include "sim/graph/operators.h"

namespace swsim {
namespace {

const std::map<std::string, Operator>& operators_by_name() {
  static const std::map<std::string, Operator> by_name = [] {
    OperatorTable table;
    add_constant_operators(table);
    add_elementwise_operators(table);
    add_indexing_operators(table);
    add_layout_operators(table);
    add_matrix_operators(table);
    add_normalization_operators(table);
    add_recurrent_operators(table);
    add_reduction_operators(table);
    add_resize_operators(table);
    add_window_operators(table);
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

std::vector<std::string> supported_operators() {
  std::vector<std::string> names;
  for (const auto& entry : operators_by_name()) names.push_back(entry.first);
  return names;
}

std::int64_t node_macs(const Graph& graph, const Node& node) {
  const Operator* op = find_operator(node.op);
  return op->macs == nullptr ? 0 : op->macs(graph, node);
}

std::int64_t graph_macs(const Graph& graph) {
  std::int64_t macs = 0;
  for (const Node& node : graph.nodes) macs += node_macs(graph, node);
  return macs;
}

}  // namespace swsim
