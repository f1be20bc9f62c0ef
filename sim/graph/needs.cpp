#include "sim/graph/needs.h"

#include <algorithm>

#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// The stricter of two bounds, where 0 is none.
template <class T>
T tighter(T a, T b) {
  return a == 0 || b == 0 ? a + b : std::min(a, b);
}

void flow_backwards(const Graph& graph, const std::vector<Node>& nodes, std::vector<Need>& needs) {
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const auto rule = operator_of(*node).needs;
    if (rule == nullptr) continue;
    for (const ValueId output : node->outputs) {
      if (output != kAbsent) rule({graph, *node, needs[output], needs});
    }
  }
}

}  // namespace

void NeedFlow::require(int slot, const Need& need) const {
  if (slot >= std::ssize(node.inputs) || node.inputs[slot] == kAbsent) return;
  Need& merged = needs[node.inputs[slot]];
  if (merged.sign == Need::Sign::kAny) merged.sign = need.sign;
  merged.magnitude = tighter(merged.magnitude, need.magnitude);
  merged.fan_in = std::max(merged.fan_in, need.fan_in);
  merged.gain = tighter(merged.gain, need.gain);
  merged.index_limit = tighter(merged.index_limit, need.index_limit);
  if (!merged.zero_point) merged.zero_point = need.zero_point;
}

void NeedFlow::weigh(int data_slot, int weight_slot, int bias_slot, std::int64_t fan_in) const {
  if (wanted.sign != Need::Sign::kAny) require(data_slot, kPositiveNeed);
  require(weight_slot, {wanted.sign, wanted.gain == 0 ? 1 : wanted.gain, fan_in});
  require(bias_slot, {wanted.sign, kSmallNeed.magnitude});
}

void needs_same_of_first(const NeedFlow& flow) {
  flow.require(0, flow.wanted);
}

void needs_same_of_all(const NeedFlow& flow) {
  for (int slot = 0; slot < std::ssize(flow.node.inputs); ++slot) flow.require(slot, flow.wanted);
}

void needs_same_sign(const NeedFlow& flow) {
  for (int slot = 0; slot < std::ssize(flow.node.inputs); ++slot) flow.require(slot, {flow.wanted.sign});
}

void needs_positive(const NeedFlow& flow) {
  flow.require(0, kPositiveNeed);
}

std::vector<Need> find_needs(const Graph& graph) {
  std::vector<Need> needs(graph.values.size());
  flow_backwards(graph, graph.nodes, needs);
  flow_backwards(graph, graph.folded, needs);
  return needs;
}

}  // namespace swsim
