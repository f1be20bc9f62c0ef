#include "sim/graph/samples/passages.h"

#include <algorithm>

#include "sim/graph/limits.h"

namespace swsim {
namespace {

std::int64_t elements_after(const Shape& shape, int axis) {
  return element_count({shape.begin() + axis + 1, shape.end()});
}

/// The samples stay as far apart in memory as they were. One sample alone may fit several axes.
std::vector<Passage> reshaped_passages(const Shape& x, const Shape& y, SampleAxis entry, std::int64_t count) {
  const std::int64_t stride = entry.inner * elements_after(x, entry.axis);
  std::vector<Passage> passages;
  for (int axis = 0; axis < std::ssize(y); ++axis) {
    const std::int64_t after = elements_after(y, axis);
    if (stride % after == 0 && y[axis] % (stride / after * count) == 0)
      passages.push_back({{entry}, {{axis, stride / after}}});
  }
  return passages;
}

/// Exporters write `x[arange(batch), i]` and masks as gathers, and assignments to slices as scatters.
std::optional<Passage> own_indexing(const Graph& graph, const Node& node, SampleAxis entry,
                                    std::int64_t count, const ValueSource& constants) {
  const bool tuples = node.op.ends_with("ND");
  const Value& indices = graph.values[node.inputs[1]];
  const bool computed = indices.role != Value::Role::kConstant;
  if ((computed && constants) || std::ssize(indices.shape) < (tuples ? 2 : 1) || indices.shape[0] != count ||
      graph.shape(node.inputs[0])[entry.axis] != count * entry.inner) {
    return {};
  }
  if (tuples ? node.integer("batch_dims") != 0 || entry.axis >= indices.shape.back()
             : entry.axis != node.integer("axis")) {
    return {};
  }
  if (constants && count > 1) {
    const auto given = constants(node.inputs[1]);
    if (own_indices(graph, node, entry, *given, count).data != given->data) return {};
  }
  if (node.op == "ScatterND")
    return Passage{.inputs = {entry, {computed ? 0 : kNoAxis}, {0}}, .outputs = {entry}, .indexes_own = true};
  return Passage{.inputs = {entry, {computed ? 0 : kNoAxis}},
                 .outputs = {{tuples ? 0 : entry.axis}},
                 .indexes_own = true};
}

}  // namespace

std::vector<Passage> find_passages(const Graph& graph, const Node& node, int slot, SampleAxis entry,
                                   std::int64_t count, const ValueSource& constants) {
  if (node.op == "Reshape" || node.op == "Flatten")
    return reshaped_passages(graph.shape(node.inputs[0]), graph.shape(node.outputs[0]), entry, count);
  std::vector<Passage> passages;
  for (const Lane& lane : find_lanes(graph, node)) {
    if (lane.inputs[slot] != entry.axis) continue;
    Passage& passage = passages.emplace_back(Passage{.broadcasts = lane.broadcasts});
    for (const int axis : lane.inputs) passage.inputs.push_back({axis, axis == kNoAxis ? 1 : entry.inner});
    for (const int axis : lane.outputs) passage.outputs.push_back({axis, axis == kNoAxis ? 1 : entry.inner});
  }
  const bool gathers = slot == 0 && (node.op == "Gather" || node.op == "GatherND");
  if (gathers || (node.op == "ScatterND" && slot != 1 && entry == SampleAxis{0})) {
    if (auto passage = own_indexing(graph, node, entry, count, constants)) passages.push_back(*passage);
  }
  return passages;
}

bool is_alike_for_all(const Graph& graph, ValueId id, SampleAxis along, std::int64_t count,
                      const ValueSource& constants) {
  if (along.shared() || count == 1) return true;
  const Value& value = graph.values[id];
  if (value.role != Value::Role::kConstant) return false;
  if (!constants) return true;
  if (element_count(value.shape) > kMaxHostElements) return false;
  const auto contents = constants(id);
  const std::int64_t stride = along.inner * elements_after(value.shape, along.axis);
  for (std::int64_t i = 0; i < std::ssize(contents->data); ++i) {
    if (contents->data[i] != contents->data[i - i / stride % count * stride]) return false;
  }
  return true;
}

Tensor own_indices(const Graph& graph, const Node& node, SampleAxis entry, const Tensor& indices,
                   std::int64_t count) {
  const bool tuples = node.op.ends_with("ND");
  const auto size = static_cast<double>(graph.shape(node.inputs[0])[entry.axis]);
  Shape shape = indices.shape;
  shape[0] = count;
  Tensor moved = allocate_tensor(DataType::kInt, shape, graph.values[node.inputs[1]].name);
  const std::int64_t each = elements_after(shape, 0);
  for (std::int64_t i = 0; i < std::ssize(moved.data); ++i) {
    double index = indices.data[i % each];
    const std::int64_t offset = i / each * entry.inner;
    if (!tuples || i % shape.back() == entry.axis)
      index += (index < 0 ? size : 0) + static_cast<double>(offset);
    moved.data[i] = index;
  }
  return moved;
}

}  // namespace swsim
