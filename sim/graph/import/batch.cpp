#include "sim/graph/import/batch.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr int kNoBatch = -1;

bool is_one_of(const std::string& op, std::initializer_list<const char*> names) {
  return std::find(names.begin(), names.end(), op) != names.end();
}

/// The axis on which an input of a node would hold the batch, or kNoBatch for a parameter.
int batch_axis_of_use(const ModelNode& node, std::size_t slot, std::size_t rank) {
  const std::string& op = node.spec.op;
  const auto is_set = [&](const char* key) {
    const auto found = node.spec.attributes.find(key);
    return found != node.spec.attributes.end() && found->second == Attribute{std::int64_t{1}};
  };
  if (is_one_of(op, {"LSTM", "GRU", "RNN"})) {
    return slot == 0 || slot == 5 || slot == 6 ? (is_set("layout") ? 0 : 1) : kNoBatch;
  }
  if (op == "Gemm") return slot == 0 ? is_set("transA") : kNoBatch;
  if (op == "MatMul") return slot == 0 || rank > 2 ? 0 : kNoBatch;
  if (op == "Gather" && slot == 1) return 0;
  const bool takes_parameters =
      op.ends_with("Normalization") || op.starts_with("Reduce") ||
      is_one_of(op, {"Conv", "ConvTranspose", "PRelu", "Reshape", "Expand", "Tile", "Slice", "Split", "Pad",
                     "Resize", "Upsample", "Squeeze", "Unsqueeze", "Clip"});
  return takes_parameters && slot > 0 ? kNoBatch : 0;
}

std::vector<BatchAxis> named_batch_axes(const Model& model) {
  std::vector<BatchAxis> axes;
  for (int t = 0; t < std::ssize(model.tensors); ++t) {
    const ModelTensor& tensor = model.tensors[t];
    for (int axis = 0; tensor.is_input && axis < std::ssize(tensor.shape); ++axis) {
      const Size& size = tensor.shape[axis];
      if (size.factor == 1 && size.names.size() == 1 && is_batch_name(size.names[0]))
        axes.push_back({t, axis});
    }
  }
  return axes;
}

std::optional<Ints> stated_target(GraphBuilder& builder, const NodeSpec& spec, const char* key,
                                  std::size_t slot) {
  if (const auto found = spec.attributes.find(key); found != spec.attributes.end()) {
    const Ints* list = std::get_if<Ints>(&found->second);
    return list != nullptr ? std::optional(*list) : std::nullopt;
  }
  const auto known =
      slot < spec.inputs.size() && spec.inputs[slot] != kAbsent ? builder.known(spec.inputs[slot]) : nullptr;
  if (!known) return {};
  Ints target;
  for (const double size : known->data) {
    if (!(std::abs(size) <= static_cast<double>(kMaxElements))) return {};
    target.push_back(static_cast<std::int64_t>(size));
  }
  return target;
}

/// How many elements lie outside the first axis that differs between two shapes of one rank.
std::int64_t elements_before_change(const Shape& a, const Shape& b) {
  return element_count({a.begin(), std::mismatch(a.begin(), a.end(), b.begin(), b.end()).first});
}

}  // namespace

bool is_batch_name(const std::string& name) {
  return lower_case(name).find("batch") != std::string::npos;
}

std::vector<BatchAxis> find_batch_axes(const Model& model) {
  std::vector<BatchAxis> axes = named_batch_axes(model);
  if (!axes.empty()) return axes;

  std::unordered_map<std::string, std::pair<const ModelNode*, std::size_t>> first_use;
  for (const ModelNode& node : model.nodes) {
    for (std::size_t slot = 0; slot < node.inputs.size(); ++slot)
      first_use.insert({node.inputs[slot], {&node, slot}});
  }
  std::size_t first_rank = 0;
  for (int t = 0; t < std::ssize(model.tensors); ++t) {
    const ModelTensor& tensor = model.tensors[t];
    const auto use = first_use.find(tensor.name);
    if (!tensor.is_input || use == first_use.end()) continue;
    const int axis = batch_axis_of_use(*use->second.first, use->second.second, tensor.shape.size());
    if (axis == kNoBatch || axis >= std::ssize(tensor.shape)) continue;
    if (axes.empty()) first_rank = tensor.shape.size();
    const Size& size = tensor.shape[axis];
    const Size& first = axes.empty() ? size : model.tensors[axes[0].tensor].shape[axes[0].axis];
    // A vector beside a tensor of higher rank is a bias whose length merely equals the batch.
    const bool is_bias = tensor.shape.size() == 1 && first_rank > 1 && is_floating(tensor.type);
    if (size.factor == first.factor && size.names == first.names && !is_bias) axes.push_back({t, axis});
  }
  return axes;
}

Rebatcher::Rebatcher(GraphBuilder& original, std::int64_t original_batch, GraphBuilder& changed,
                     std::int64_t batch)
    : original_(original), changed_(changed), original_batch_(original_batch), batch_(batch) {}

void Rebatcher::add(NodeSpec spec, const NodeSpec& original) {
  const bool constant_target = update_target(spec, original);
  std::vector<ValueId> outputs;
  try {
    outputs = changed_.add(spec);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} (after --batch changed the batch from {} to {})", error.what(),
                                 original_batch_, batch_));
  }
  for (const ValueId output : outputs) {
    if (output == kAbsent) continue;
    check_result(spec, constant_target, output);
    note_layout(spec, output);
  }
}

const Shape& Rebatcher::original_shape(ValueId id) const {
  return original_.graph().shape(original_.find(changed_.graph().values[id].name));
}

bool Rebatcher::starts_with_batch(ValueId id) const {
  const Shape& before = original_shape(id);
  const Shape& after = changed_.graph().shape(id);
  if (before.empty() || before.size() != after.size()) return false;
  return merged_.count(id) != 0 || (before[0] == original_batch_ && after[0] == batch_ &&
                                    std::equal(before.begin() + 1, before.end(), after.begin() + 1));
}

bool Rebatcher::update_target(NodeSpec& spec, const NodeSpec& original) {
  if (spec.op != "Reshape" && spec.op != "Resize") return false;
  const char* key = spec.op == "Reshape" ? "shape" : "sizes";
  const std::size_t slot = spec.op == "Reshape" ? 1 : 3;
  const ValueId data = spec.inputs[0];
  std::optional<Ints> target = stated_target(changed_, spec, key, slot);
  if (!target || target->empty() || target != stated_target(original_, original, key, slot)) return false;
  if (original_shape(data) == changed_.graph().shape(data)) return false;
  if (target->front() != original_batch_ || !starts_with_batch(data) || spec.attributes.count("axes") != 0) {
    const auto adapts = [](std::int64_t size) { return size <= 0; };
    if (spec.op == "Reshape" && std::none_of(target->begin(), target->end(), adapts)) {
      refuse(spec, "its constant shape " + shape_text(*target) + " does not provably start with the batch");
    }
    return true;
  }
  target->front() = batch_;
  spec.attributes[key] = *target;
  if (slot < spec.inputs.size()) spec.inputs[slot] = kAbsent;
  return false;
}

void Rebatcher::check_result(const NodeSpec& spec, bool constant_target, ValueId output) const {
  const Shape& y_before = original_shape(output);
  const Shape& y_after = changed_.graph().shape(output);
  if (y_before.size() != y_after.size()) refuse(spec, "the rank of its result depends on the batch");
  if (!is_one_of(spec.op, {"Reshape", "Resize", "Slice"})) return;
  const Shape& x_before = original_shape(spec.inputs[0]);
  const Shape& x_after = changed_.graph().shape(spec.inputs[0]);
  if (spec.op == "Reshape") {
    if (constant_target &&
        elements_before_change(x_before, x_after) != elements_before_change(y_before, y_after)) {
      refuse(spec, fmt::format("reshaping {} to {} would mix the samples", shape_text(x_after),
                               shape_text(y_after)));
    }
    return;
  }
  for (std::size_t axis = 0; axis < x_before.size(); ++axis) {
    if (x_before[axis] == y_before[axis] && x_after[axis] != y_after[axis]) {
      refuse(spec, fmt::format("a constant fixes the size of axis {}, which holds the batch", axis));
    }
  }
}

void Rebatcher::note_layout(const NodeSpec& spec, ValueId output) {
  const Shape& before = original_shape(output);
  const Shape& after = changed_.graph().shape(output);
  if (before == after || !std::equal(before.begin() + 1, before.end(), after.begin() + 1)) return;
  if (is_one_of(spec.op, {"Concat", "Tile", "Expand", "Pad", "Slice", "ConstantOfShape", "Range"})) return;
  for (const ValueId input : spec.inputs) {
    if (input != kAbsent && original_shape(input) != changed_.graph().shape(input) &&
        !starts_with_batch(input))
      return;
  }
  merged_.insert(output);
}

void Rebatcher::refuse(const NodeSpec& spec, const std::string& cause) const {
  const std::string& name = spec.name.empty() ? spec.outputs[0] : spec.name;
  throw InputError(
      fmt::format("{}: node '{}' ({})", spec.place, name, spec.op),
      fmt::format("--batch cannot change the batch from {} to {}: {}", original_batch_, batch_, cause));
}

}  // namespace swsim
