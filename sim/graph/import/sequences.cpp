#include "sim/graph/import/sequences.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxSequenceItems = 1 << 25;

[[noreturn]] void refuse_sequence(const NodeSpec& spec, const std::string& cause) {
  throw InputError(fmt::format("{}: node {} ({})", spec.place, quoted_text(spec.name), spec.op), cause);
}

bool is_given(const NodeSpec& spec, std::size_t slot) {
  return slot < spec.inputs.size() && spec.inputs[slot] != kAbsent;
}

std::int64_t integer_or(const NodeSpec& spec, const char* key, std::optional<std::int64_t> fallback) {
  const auto found = spec.attributes.find(key);
  if (found == spec.attributes.end() && fallback) return *fallback;
  if (found == spec.attributes.end() || !std::holds_alternative<std::int64_t>(found->second))
    refuse_sequence(spec, fmt::format("'{}' must be a whole number", key));
  return std::get<std::int64_t>(found->second);
}

}  // namespace

bool is_sequence_operator(const std::string& op) {
  static const std::set<std::string> names = {"SequenceEmpty",   "SequenceConstruct", "SequenceInsert",
                                              "SequenceErase",   "SequenceAt",        "SequenceLength",
                                              "SplitToSequence", "ConcatFromSequence"};
  return names.contains(op);
}

ValueId stack_values(GraphBuilder& builder, std::vector<ValueId> parts, std::int64_t axis,
                     const std::string& name, const std::string& place) {
  for (ValueId& part : parts)
    part = builder.add({"Unsqueeze",
                        {part},
                        {builder.fresh_name(name + "/Unsqueeze")},
                        {{"axes", Ints{axis}}},
                        "",
                        place})[0];
  return builder.add({"Concat", parts, {name}, {{"axis", axis}}, "", place})[0];
}

ValueId Sequences::add(const NodeSpec& spec) {
  if (spec.outputs.size() != 1 || spec.outputs[0].empty()) refuse_sequence(spec, "it needs one output");
  if (items_ > kMaxSequenceItems) refuse_sequence(spec, "sequences are past the limit of 2^25 items in all");
  if (spec.op == "SplitToSequence") return split(spec);
  std::vector<ValueId> items;
  if (spec.op == "SequenceEmpty" || spec.op == "SequenceConstruct") {
    for (std::size_t slot = 0; slot < spec.inputs.size(); ++slot) items.push_back(tensor(spec, slot));
    return keep(items);
  }
  if (spec.inputs.empty() || !is_sequence(spec.inputs[0]))
    refuse_sequence(spec, "input 1 must be a sequence");
  const std::vector<ValueId>& given = sequences_[kAbsent - 1 - spec.inputs[0]];
  const std::int64_t size = std::ssize(given);
  if (spec.op == "SequenceLength")
    return builder_.constant(spec.outputs[0], {DataType::kInt, {}, {static_cast<double>(size)}});
  if (spec.op == "SequenceAt") return given[position(spec, 1, size, size - 1)];
  items = given;
  if (spec.op == "SequenceInsert") {
    items.insert(items.begin() + position(spec, 2, size, size), tensor(spec, 1));
    return keep(items);
  }
  if (spec.op == "SequenceErase") {
    items.erase(items.begin() + position(spec, 1, size, size - 1));
    return keep(items);
  }
  items_ += size;
  const std::int64_t axis = integer_or(spec, "axis", {});
  if (integer_or(spec, "new_axis", 0) != 0)
    return stack_values(builder_, items, axis, spec.outputs[0], spec.place);
  return builder_.add({"Concat", items, spec.outputs, {{"axis", axis}}, spec.name, spec.place})[0];
}

ValueId Sequences::keep(std::vector<ValueId> items) {
  items_ += std::ssize(items);
  sequences_.push_back(std::move(items));
  return kAbsent - static_cast<ValueId>(sequences_.size());
}

ValueId Sequences::split(const NodeSpec& spec) {
  const ValueId whole = tensor(spec, 0);
  const Shape shape = builder_.graph().shape(whole);
  const std::int64_t axis = integer_or(spec, "axis", 0);
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) refuse_sequence(spec, "'axis' is out of range");
  const std::int64_t size = shape[axis < 0 ? axis + std::ssize(shape) : axis];
  const bool sized = is_given(spec, 1);
  Ints sizes = sized ? known_integers(spec, 1) : Ints{1};
  if (!sized || builder_.graph().shape(spec.inputs[1]).empty()) {
    const std::int64_t each = sizes[0];
    if (each < 1 || size / each > kMaxNodes)
      refuse_sequence(spec, fmt::format("it cannot make parts of size {}", each));
    sizes.assign(size / each, each);
    if (size % each != 0) sizes.push_back(size % each);
  }
  if (sizes.empty()) return keep({});
  NodeSpec parts{"Split", {whole}, {}, {{"axis", axis}, {"split", sizes}}, spec.name, spec.place};
  for (std::size_t i = 0; i < sizes.size(); ++i)
    parts.outputs.push_back(builder_.fresh_name(spec.outputs[0]));
  std::vector<ValueId> items = builder_.add(parts);
  if (sized || integer_or(spec, "keepdims", 1) != 0) return keep(items);
  for (ValueId& item : items)
    item = builder_.add({"Squeeze",
                         {item},
                         {builder_.fresh_name(spec.outputs[0])},
                         {{"axes", Ints{axis}}},
                         "",
                         spec.place})[0];
  return keep(items);
}

ValueId Sequences::tensor(const NodeSpec& spec, std::size_t slot) const {
  if (!is_given(spec, slot) || is_sequence(spec.inputs[slot]))
    refuse_sequence(spec, fmt::format("input {} must be a tensor", slot + 1));
  return spec.inputs[slot];
}

Ints Sequences::known_integers(const NodeSpec& spec, std::size_t slot) {
  const auto contents = builder_.known(tensor(spec, slot));
  const auto is_size = [](double item) { return std::abs(item) <= static_cast<double>(kMaxElements); };
  if (!contents || is_floating(contents->type) || !std::ranges::all_of(contents->data, is_size))
    refuse_sequence(spec, fmt::format("input {} must be integers that are known at compile time", slot + 1));
  return {contents->data.begin(), contents->data.end()};
}

std::int64_t Sequences::position(const NodeSpec& spec, std::size_t slot, std::int64_t size,
                                 std::int64_t last) {
  const Ints given = is_given(spec, slot) ? known_integers(spec, slot) : Ints{last};
  if (given.size() != 1 || given[0] < -size || given[0] > last)
    refuse_sequence(spec, fmt::format("the position {} is not in a sequence of {}", shape_text(given), size));
  return given[0] < 0 ? given[0] + size : given[0];
}

}  // namespace swsim
