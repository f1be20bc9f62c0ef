#include "sim/graph/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"

namespace swsim {

void Draft::fail(const std::string& cause) const {
  throw InputError(node.place, cause);
}

Shape Draft::shape(int slot) const {
  return builder.graph().shape(node.inputs[slot]);
}

int Draft::rank(int slot) const {
  return static_cast<int>(shape(slot).size());
}

DataType Draft::type(int slot) const {
  return builder.graph().type(node.inputs[slot]);
}

std::string Draft::describe(int slot) const {
  return fmt::format("'{}' {}", builder.graph().values[node.inputs[slot]].name, shape_text(shape(slot)));
}

void Draft::expect_floating() const {
  for (int slot = 0; slot < input_count(); ++slot) expect_type(slot, builder.graph().dtype);
}

void Draft::expect_same_type(int slot, int other) const {
  if (!has_input(slot) || type(slot) == type(other)) return;
  fail(fmt::format("mismatched types: {} is {}, but {} is {}", describe(other), type_text(type(other)),
                   describe(slot), type_text(type(slot))));
}

void Draft::expect_type(int slot, DataType expected) const {
  if (!has_input(slot) || type(slot) == expected) return;
  fail(fmt::format("{} is {}, but must be {}", describe(slot), type_text(type(slot)), type_text(expected)));
}

void Draft::expect_rank(int slot, int least, int most) const {
  if (rank(slot) >= least && rank(slot) <= most) return;
  const std::string range = least == most      ? std::to_string(least)
                            : most == kMaxRank ? fmt::format("at least {}", least)
                                               : fmt::format("{} to {}", least, most);
  fail(fmt::format("mismatched shapes: {} must have {} axes", describe(slot), range));
}

void Draft::expect_shape(int slot, const Shape& expected) const {
  if (!has_input(slot) || shape(slot) == expected) return;
  fail(fmt::format("mismatched shapes: {} must be {}", describe(slot), shape_text(expected)));
}

void Draft::expect_single(int slot) const {
  if (has_input(slot) && element_count(shape(slot)) != 1) fail(describe(slot) + " must be a single number");
}

void Draft::expect_broadcasts_to(int slot, const Shape& target) const {
  if (!has_input(slot) || broadcast(shape(slot), target) == target) return;
  fail(fmt::format("mismatched shapes: {} does not broadcast to {}", describe(slot), shape_text(target)));
}

Shape Draft::broadcast(const Shape& a, const Shape& b) const {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::int64_t& size = result[result.size() - shorter.size() + i];
    if (size == 1) size = shorter[i];
    if (shorter[i] == 1 || shorter[i] == size) continue;
    std::string inputs;
    for (int slot = 0; slot < std::min(input_count(), 8); ++slot) {
      if (has_input(slot)) inputs += (inputs.empty() ? "" : ", ") + describe(slot);
    }
    fail(fmt::format("mismatched shapes: {} and {} do not broadcast (inputs {})", shape_text(a),
                     shape_text(b), inputs));
  }
  return result;
}

int Draft::axis(std::int64_t axis, int rank) const {
  if (axis < -rank || axis >= rank) fail(fmt::format("axis {} is out of range for {} axes", axis, rank));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints Draft::axes(const Ints& axes, int rank) const {
  Ints result;
  for (const std::int64_t given : axes) {
    const int one = axis(given, rank);
    if (std::count(result.begin(), result.end(), one) != 0) fail(fmt::format("axis {} is repeated", one));
    result.push_back(one);
  }
  return result;
}

std::shared_ptr<const Tensor> Draft::take_known(int slot, const std::string& what) {
  auto contents = builder.known(node.inputs[slot]);
  if (!contents) {
    fail(
        fmt::format("{} gives the {}, so it must be known at compile time: a small constant with contents, "
                    "or an input given with --input",
                    describe(slot), what));
  }
  node.inputs[slot] = kAbsent;
  return contents;
}

std::optional<Ints> Draft::take_integers(const std::string& key, int slot) {
  if (node.has(key)) {
    if (has_input(slot)) fail("'" + key + "' is given twice, as an attribute and as an input");
    Ints list = node.integers(key);
    node.attributes.erase(key);
    return list;
  }
  if (!has_input(slot)) return {};
  const auto contents = take_known(slot, key);
  constexpr auto kBound = static_cast<double>(kMaxMacs);
  Ints list;
  for (const double item : contents->data) {
    if (item != std::floor(item)) fail(fmt::format("'{}' holds {}, which is no whole number", key, item));
    list.push_back(static_cast<std::int64_t>(std::clamp(item, -kBound, kBound)));
  }
  return list;
}

Ints Draft::take_required_integers(const std::string& key, int slot) {
  std::optional<Ints> list = take_integers(key, slot);
  if (!list) fail(fmt::format("'{}' is missing; give it as an attribute or as input {}", key, slot + 1));
  return *list;
}

void Draft::attribute_to_input(const std::string& key, int slot) {
  if (!node.has(key)) return;
  if (has_input(slot)) fail("'" + key + "' is given twice, as an attribute and as an input");
  node.inputs[slot] = builder.constant("", {type(0), {}, {node.real(key)}});
  node.attributes.erase(key);
}

void Draft::convert_input(int slot, const std::string& op, const Attributes& attributes,
                          const std::vector<ValueId>& more_inputs) {
  NodeSpec step{op, {node.inputs[slot]}, {builder.fresh_name(node.name + "/" + op)}, attributes};
  step.inputs.insert(step.inputs.end(), more_inputs.begin(), more_inputs.end());
  step.place = spec.place;
  node.inputs[slot] = builder.add(step)[0];
}

void Draft::yield(const Shape& shape, std::optional<DataType> type) {
  outputs.push_back({type ? *type : this->type(0), shape});
}

bool Draft::wants_output(std::size_t index) const {
  return index < spec.outputs.size() && !spec.outputs[index].empty();
}

}  // namespace swsim
