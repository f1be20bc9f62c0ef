#include "sim/compiler/primitive/gradients/tape.h"

#include <algorithm>
#include <stdexcept>

#include "sim/compiler/primitive/gradients/adjoints.h"
#include "sim/graph/training/step.h"

namespace swsim::lowering {
namespace {

/// In place of a node, for primitives that several gradients may need.
constexpr int kUnowned = -2;
/// Of the maps between a value and the tensor that it is computed from again.
constexpr int kMostRepeatedMaps = 12;

bool costs_no_memory(const Primitive& primitive) {
  return primitive.is<Map>() || primitive.is<View>() || primitive.is<Reshape>();
}

}  // namespace

Tape::Tape(const Graph& graph, Draft& draft, std::vector<PrimitiveId>& of_value)
    : graph_(graph), draft_(draft), of_value_(of_value) {
  for (const Node& node : graph.nodes) {
    if (const auto of = gradient_of(node)) records_[of->node].marks[of->slot] = -1;
  }
}

std::vector<PrimitiveId> Tape::operands_of(int node) {
  std::vector<PrimitiveId> operands;
  for (const ValueId input : graph_.nodes[node].inputs)
    operands.push_back(input == kAbsent ? -1 : of_value_[input]);
  if (!records_.contains(node)) return operands;
  for (auto& [slot, mark] : records_[node].marks) {
    const Term x(draft_, operands[slot]);
    operands[slot] = mark = emit(draft_, Map{MapOp::kCopy}, {x}, x.shape(), x.primitive().type).id();
    draft_[mark].constant = false;
    marks_.insert(mark);
  }
  return operands;
}

void Tape::close(int node) {
  if (phase_of(graph_.nodes[node]) != kPhaseNames[0]) return;
  if (records_.contains(node)) records_[node].end = draft_.size();
  for (PrimitiveId id = draft_.size() - 1; id >= 0 && draft_[id].node == node; --id) {
    if (draft_[id].is<Contraction>()) with_products_.insert(node);
  }
  for (const ValueId output : graph_.nodes[node].outputs) {
    if (output == kAbsent) continue;
    PrimitiveId id = of_value_[output];
    for (results_.insert(id); draft_[id].is<Reshape>(); results_.insert(id)) id = draft_[id].inputs[0];
  }
}

void Tape::differentiate(int forward, const Node& first_gradient) {
  Record& record = records_[forward];
  std::set<PrimitiveId> varying;
  for (const auto& mark : record.marks) varying.insert(mark.second);
  const PrimitiveId after_marks = *varying.rbegin() + 1;
  for (PrimitiveId id = after_marks; id < record.end; ++id) {
    const auto varies = [&](PrimitiveId input) { return varying.contains(input); };
    if (is_floating(draft_[id].type) && std::ranges::any_of(draft_[id].inputs, varies)) varying.insert(id);
  }
  Adjoints adjoints(draft_, varying);
  const std::vector<ValueId>& outputs = graph_.nodes[forward].outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const ValueId given = first_gradient.inputs[i];
    if (given != kAbsent) adjoints.add({draft_, of_value_[outputs[i]]}, {draft_, of_value_[given]});
  }
  for (auto id = varying.rbegin(); *id >= after_marks; ++id) {
    const Term y(draft_, *id);
    const std::optional<Term> adjoint = adjoints.total(y);
    if (!adjoint) continue;
    const Pullback back{y, *adjoint, adjoints};
    if (takes_shortcut(back)) continue;
    std::visit(
        [&](const auto& kind) {
          if constexpr (requires { pull_back(kind, back); }) {
            pull_back(kind, back);
          } else {
            throw std::logic_error("a step holds a primitive that has no adjoint");
          }
        },
        y.primitive().kind);
  }
  for (const auto& [slot, mark] : record.marks) {
    const Term x(draft_, mark);
    const std::optional<Term> total = adjoints.total(x);
    record.gradients.emplace(slot, total ? expand(*total, x.shape()) : zeros(draft_, x.shape()));
  }
}

void Tape::add_gradient(int node) {
  const Node& own = graph_.nodes[node];
  const GradientOf of = gradient_of(own).value_or(GradientOf{});
  draft_.type = graph_.dtype;
  if (records_[of.node].gradients.empty()) {
    draft_.node = kUnowned;
    differentiate(of.node, own);
  }
  draft_.node = node;
  of_value_[own.outputs[0]] = adopt(records_[of.node].gradients.at(of.slot).id(), of.node);
}

/// Whether a few maps give it from one tensor that is no larger and that is no map's own, and from small
/// ones.
bool Tape::is_worth_repeating(PrimitiveId id) const {
  const std::int64_t size = element_count(draft_[id].shape);
  std::set<PrimitiveId> open{id};
  int maps = 0;
  int sources = 0;
  while (!open.empty() && maps <= kMostRepeatedMaps) {
    const PrimitiveId next = open.extract(std::prev(open.end())).value();
    const Primitive& primitive = draft_[next];
    if (2 * element_count(primitive.shape) <= size) continue;
    if (primitive.is<Map>() && !primitive.constant && !draft_.entries[next].cut &&
        (marks_.contains(next) || !keeps_maps(primitive.node))) {
      maps += marks_.contains(next) ? 0 : 1;
      open.insert(primitive.inputs.begin(), primitive.inputs.end());
    } else {
      ++sources;
    }
  }
  return maps > 0 && maps <= kMostRepeatedMaps && sources == 1;
}

/// Whether each gradient that needs it computes it for itself.
bool Tape::is_repeated(PrimitiveId id, int forward) const {
  const Primitive& primitive = draft_[id];
  if (primitive.constant || !costs_no_memory(primitive)) return false;
  if (primitive.node == kUnowned) return !keeps_maps(forward);
  if (phase_of(graph_.nodes[primitive.node]) != kPhaseNames[0]) return false;
  if (marks_.contains(id)) return true;
  if (results_.contains(id)) return draft_.options.recomputes && is_worth_repeating(id);
  return !keeps_maps(primitive.node);
}

/// Gives the current node what `root` needs and no earlier gradient has kept.
PrimitiveId Tape::adopt(PrimitiveId root, int forward) {
  std::map<PrimitiveId, PrimitiveId> copies{{root, root}};
  std::set<PrimitiveId> fresh;
  for (auto entry = copies.end(); entry != copies.begin();) {
    const PrimitiveId id = (--entry)->first;
    if (adopted_.contains(id)) {
      entry->second = adopted_[id];
    } else if (!draft_[id].constant && (draft_[id].node == kUnowned || is_repeated(id, forward))) {
      fresh.insert(id);
      for (const PrimitiveId input : draft_[id].inputs) copies.emplace(input, input);
    }
  }
  for (const PrimitiveId id : fresh) {
    Primitive copy = draft_[id];
    for (PrimitiveId& input : copy.inputs) input = copies[input];
    if (marks_.contains(id)) {
      copies[id] = copy.inputs[0];
      continue;
    }
    has_repeated_results_ = has_repeated_results_ || results_.contains(id);
    copy.node = draft_.node;
    copy.rounds = results_.contains(id) && copy.type == DataType::kF32;
    copies[id] = draft_.size();
    if (!is_repeated(id, forward)) adopted_[id] = copies[id];
    draft_.entries.push_back({std::move(copy)});
  }
  return copies[root];
}

void Tape::finish() {
  const auto unmarked = [&](PrimitiveId& id) {
    while (marks_.contains(id)) id = draft_[id].inputs[0];
  };
  for (Draft::Entry& entry : draft_.entries) std::ranges::for_each(entry.primitive.inputs, unmarked);
  std::ranges::for_each(of_value_, unmarked);
}

}  // namespace swsim::lowering
