#include "sim/graph/ops/expansion.h"

#include <fmt/core.h>

#include <algorithm>

namespace swsim {

Attributes Expansion::attributes_for(const std::string& op) const {
  Attributes shared;
  for (const std::string& name : attribute_names(op)) {
    if (draft.node.has(name)) shared[name] = draft.node.attributes.at(name);
  }
  return shared;
}

std::int64_t Expansion::count(const std::string& key) const {
  if (!draft.node.has(key)) draft.fail("the attribute '" + key + "' is missing");
  const std::int64_t value = draft.node.integer(key);
  if (value < 1 || value > kMaxElements) draft.fail(fmt::format("'{}' must be from 1 to 2^40", key));
  return value;
}

void Expansion::refuse_input(int slot, const std::string& name) const {
  if (draft.has_input(slot)) draft.fail("not supported: the input " + name);
}

ValueId Expansion::op(const std::string& op, const std::vector<ValueId>& inputs,
                      const Attributes& attributes) const {
  return node(op, inputs, attributes, {true})[0];
}

std::vector<ValueId> Expansion::node(const std::string& op, const std::vector<ValueId>& inputs,
                                     const Attributes& attributes, const std::vector<bool>& wanted) const {
  NodeSpec spec{op, inputs, {}, attributes, "", draft.spec.place};
  for (const bool named : wanted)
    spec.outputs.push_back(named ? draft.builder.fresh_name(draft.node.name + "/" + op) : "");
  return draft.builder.add(spec);
}

void Expansion::define(std::size_t output, ValueId value) const {
  if (!draft.wants_output(output)) return;
  draft.replacement.resize(draft.spec.outputs.size(), kAbsent);
  draft.replacement[output] =
      draft.builder.add({"Identity", {value}, {draft.spec.outputs[output]}, {}, "", draft.spec.place})[0];
}

ValueId Expansion::whole(std::int64_t number) const {
  return draft.builder.constant("", {DataType::kInt, {}, {static_cast<double>(number)}});
}

ValueId Expansion::positions(std::int64_t size, int trailing) const {
  Shape column(1 + trailing, 1);
  column[0] = size;
  return reshape(op("Range", {whole(0), whole(size), whole(1)}), column);
}

ValueId Expansion::add(ValueId a, ValueId b) const {
  return a == kAbsent ? b : b == kAbsent ? a : op("Add", {a, b});
}

ValueId Expansion::scaled(ValueId x, double factor) const {
  return factor == 1 ? x : op("Mul", {x, real(factor)});
}

ValueId Expansion::cast(ValueId x, const std::string& to) const {
  const bool same = to == "float" ? is_floating(type(x)) : type_text(type(x)) == to;
  return same ? x : op("Cast", {x}, {{"to", to}});
}

ValueId Expansion::reshape(ValueId x, const Shape& target) const {
  if (x == kAbsent || shape(x) == target) return x;
  return op("Reshape", {x}, {{"shape", target}, {"allowzero", std::int64_t{1}}});
}

ValueId Expansion::transpose(ValueId x, const Ints& order) const {
  return std::is_sorted(order.begin(), order.end()) ? x : op("Transpose", {x}, {{"perm", order}});
}

ValueId Expansion::slice(ValueId x, std::int64_t axis, std::int64_t start, std::int64_t count) const {
  if (x == kAbsent || (start == 0 && count == shape(x)[axis])) return x;
  return op("Slice", {x}, {{"starts", Ints{start}}, {"ends", Ints{start + count}}, {"axes", Ints{axis}}});
}

ValueId Expansion::concat(std::vector<ValueId> parts, std::int64_t axis) const {
  std::erase(parts, kAbsent);
  return parts.size() == 1 ? parts[0] : op("Concat", parts, {{"axis", axis}});
}

ValueId Expansion::pad_end(ValueId x, std::int64_t axis, std::int64_t size, ValueId value) const {
  const std::int64_t missing = size - shape(x)[axis];
  if (missing == 0) return x;
  return op("Pad", {x, kAbsent, value}, {{"pads", Ints{0, missing}}, {"axes", Ints{axis}}});
}

Operator expanded(const std::string& name, int min_inputs, int max_inputs, int max_outputs,
                  std::vector<AttributeRule> rules, std::function<void(const Expansion&)> expand) {
  return {.name = name,
          .min_inputs = min_inputs,
          .max_inputs = max_inputs,
          .max_outputs = max_outputs,
          .attributes = std::move(rules),
          .prepare = [expand = std::move(expand)](Draft& d) { expand(Expansion(d)); },
          .expands = true};
}

std::vector<AttributeRule> rules_like(const OperatorTable& table, const std::string& op,
                                      std::vector<AttributeRule> more) {
  const std::vector<AttributeRule>& own = std::ranges::find(table, op, &Operator::name)->attributes;
  more.insert(more.end(), own.begin(), own.end());
  return more;
}

}  // namespace swsim
