#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "models/base/error.h"
#include "sim/compiler/primitive/gradients/tape.h"
#include "sim/compiler/primitive/rules.h"
#include "sim/graph/training/step.h"

namespace swsim::lowering {
namespace {

void add_sources(const Graph& graph, Draft& draft, std::vector<PrimitiveId>& of_value) {
  const std::map<ValueId, Band> bands = find_bands(graph);
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    const Value& value = graph.values[id];
    if (value.role == Value::Role::kComputed || element_count(value.shape) == 0) continue;
    const bool constant = value.role == Value::Role::kConstant;
    of_value[id] = draft.size();
    const Source source{
        id, {}, bands.contains(id) ? std::optional(bands.at(id)) : std::nullopt, !is_step(graph)};
    draft.entries.push_back(
        {{source, {}, value.shape, value.type, constant}, constant ? value.scalar : std::nullopt});
  }
}

void add_node(const Graph& graph, int index, Draft& draft, Tape& tape, std::vector<PrimitiveId>& of_value) {
  const Node& node = graph.nodes[index];
  if (gradient_of(node)) return tape.add_gradient(index);
  const auto rule = all_rules().find(node.op);
  if (rule == all_rules().end()) throw InputError(node.place, "the chip has no kernel for " + node.op);
  draft.node = index;
  draft.type = graph.type(*std::max_element(node.outputs.begin(), node.outputs.end()));
  const Call call(graph, node, draft, tape.operands_of(index), of_value);
  // Quantised integers are held as floating numbers, and stay so in a node that only selects them.
  const auto is_held_floating = [](Term x) { return is_floating(x.primitive().type); };
  if ((node.op == "MaxPool" || node.op == "Concat") && std::ranges::all_of(call.inputs(), is_held_floating))
    draft.type = graph.dtype;
  call.define(0, rule->second(call));
  tape.close(index);
}

std::vector<PrimitiveId> holders_of(const std::vector<ValueId>& values,
                                    const std::vector<PrimitiveId>& of_value) {
  std::vector<PrimitiveId> holders;
  for (const ValueId value : values) {
    if (value != kAbsent && of_value[value] >= 0) holders.push_back(of_value[value]);
  }
  return holders;
}

/// What `roots` need, depth first. This order does not depend on the order in which rules emit.
std::vector<PrimitiveId> in_use_order(Draft& draft, const std::vector<PrimitiveId>& roots) {
  std::vector<PrimitiveId> order;
  std::vector<char> seen(draft.size());
  std::vector<std::pair<PrimitiveId, int>> path;
  const auto visit = [&](PrimitiveId id) {
    if (!std::exchange(seen[id], 1)) path.emplace_back(id, 0);
  };
  for (const PrimitiveId root : roots) {
    for (visit(root); !path.empty();) {
      const std::vector<PrimitiveId>& inputs = draft[path.back().first].inputs;
      if (path.back().second < inputs.size()) {
        visit(inputs[path.back().second++]);
      } else {
        order.push_back(path.back().first);
        path.pop_back();
      }
    }
  }
  return order;
}

/// Keeps what the outputs need, node by node.
PrimitiveGraph finish(const Graph& graph, Draft& draft, const std::vector<PrimitiveId>& of_value) {
  std::vector<PrimitiveId> roots = in_use_order(draft, holders_of(graph.outputs, of_value));
  std::stable_partition(roots.begin(), roots.end(), [&](PrimitiveId id) { return !draft[id].constant; });
  const auto constants =
      std::find_if(roots.begin(), roots.end(), [&](PrimitiveId id) { return draft[id].constant; });
  std::stable_sort(roots.begin(), constants,
                   [&](PrimitiveId a, PrimitiveId b) { return draft[a].node < draft[b].node; });

  PrimitiveGraph result;
  std::vector<PrimitiveId> renumbered(draft.size(), -1);
  for (const PrimitiveId id : in_use_order(draft, roots)) {
    renumbered[id] = static_cast<PrimitiveId>(result.primitives.size());
    result.primitives.push_back(std::move(draft[id]));
    for (PrimitiveId& input : result.primitives.back().inputs) input = renumbered[input];
  }
  for (const PrimitiveId id : of_value) result.of_value.push_back(id < 0 ? -1 : renumbered[id]);
  return result;
}

/// A last digit can tip a rounding to integers, and that error would not stay small. So what comes before one
/// keeps its scales, and evaluates functions to FP64's precision.
void spread_exactness(Draft& draft) {
  for (PrimitiveId id = draft.size() - 1; id >= 0; --id) {
    if (!draft.entries[id].exact) continue;
    for (const PrimitiveId input : draft[id].inputs) draft.entries[input].exact = true;
  }
}

void sharpen_functions(Draft& draft) {
  constexpr std::array kFunctions{MapOp::kPow,  MapOp::kExp, MapOp::kLog, MapOp::kErf,
                                  MapOp::kTanh, MapOp::kSin, MapOp::kCos};
  for (Draft::Entry& entry : draft.entries) {
    const auto* map = entry.primitive.as<Map>();
    if (entry.exact && map != nullptr && std::ranges::count(kFunctions, map->op) != 0 &&
        entry.primitive.type == DataType::kF32) {
      entry.primitive.type = DataType::kF64;
    }
  }
}

/// A node counts as folded once no work is left of it.
void record_folded(const std::vector<std::pair<int, int>>& pairs, PrimitiveGraph& result) {
  std::set<int> settled;
  for (const Primitive& primitive : result.primitives) {
    if (!primitive.constant) settled.insert(primitive.node);
  }
  for (const auto& pair : pairs) {
    if (settled.insert(pair.first).second) result.folded.push_back(pair);
  }
}

}  // namespace

const Rules& all_rules() {
  static const Rules rules = [] {
    Rules all;
    for (const auto family : {elementwise_rules, contraction_rules, pooling_rules, reduction_rules,
                              movement_rules, recurrent_rules, indexing_rules, ranking_rules, quantised_rules,
                              resize_rules, einsum_rules, step_rules}) {
      all.merge(family());
    }
    return all;
  }();
  return rules;
}

std::vector<Term> Call::inputs() const {
  std::vector<Term> terms;
  for (int input = 0; has(input); ++input) terms.push_back((*this)[input]);
  return terms;
}

void Call::define(int output, Term term) const {
  if (wants(output)) of_value_[node.outputs[output]] = reshape(term, shape(output)).id();
}

}  // namespace swsim::lowering

namespace swsim {

std::int64_t widest_reach(const PrimitiveGraph& graph) {
  std::int64_t widest = 0;
  for (const Primitive& primitive : graph.primitives) {
    if (const auto* scan = primitive.as<Scan>()) widest = std::max(widest, primitive.shape[scan->axis]);
    if (const auto* window = primitive.as<Window>(); window != nullptr && !window->unfolds)
      widest = std::max(widest, lowering::reach_of(window->axes));
  }
  return widest;
}

PrimitiveGraph lower(const Graph& graph, const LoweringOptions& options) {
  using lowering::holders_of;
  lowering::Draft draft{.options = options};
  std::vector<PrimitiveId> of_value(graph.values.size(), -1);
  lowering::add_sources(graph, draft, of_value);
  lowering::Tape tape(graph, draft, of_value);
  for (int index = 0; index < graph.nodes.size(); ++index) {
    lowering::add_node(graph, index, draft, tape, of_value);
    for (const PrimitiveId id : holders_of(options.cuts, of_value)) draft.entries[id].cut = true;
  }
  tape.finish();
  lowering::spread_exactness(draft);
  std::vector<std::pair<int, int>> folded;
  if (options.fold_scales && !is_step(graph)) {
    std::vector<ValueId> kept = graph.outputs;
    kept.insert(kept.end(), options.cuts.begin(), options.cuts.end());
    folded = lowering::fold_scales(draft, holders_of(kept, of_value), of_value);
  }
  for (const PrimitiveId id : of_value) {
    if (id >= 0) draft[id].rounds = draft[id].type == DataType::kF32;
  }
  lowering::sharpen_functions(draft);
  PrimitiveGraph result = lowering::finish(graph, draft, of_value);
  lowering::record_folded(folded, result);
  result.recomputes = tape.has_repeated_results();
  return result;
}

}  // namespace swsim
