// Operators that pick, join, repeat or pad slices.
#include <fmt/core.h>

#include <algorithm>

#include "models/base/units.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// y[i] = x[source(axis, i)] along every axis; a negative source gives `fill`.
template <class Source>
void remap_axes(const Evaluation& e, Source source, double fill = 0) {
  Tensor y = e.x();
  for (int axis = 0; axis < std::ssize(y.shape); ++axis) {
    Ints indices(e.y().shape[axis]);
    for (std::int64_t i = 0; i < std::ssize(indices); ++i) indices[i] = source(axis, i);
    y = loops::take(y, axis, indices, fill);
  }
  e.y().data = std::move(y.data);
}

void prepare_concat(Draft& d) {
  if (!d.node.has("axis") && d.spec.opset >= 4) d.fail("the attribute 'axis' is missing");
  const int axis = d.axis(d.node.has("axis") ? d.node.integer("axis") : 1, d.rank(0));
  Shape y = d.shape(0);
  std::int64_t total = 0;
  std::vector<ValueId> parts;
  for (int slot = 0; slot < d.input_count(); ++slot) {
    d.expect_same_type(slot, 0);
    d.expect_rank(slot, d.rank(0), d.rank(0));
    y[axis] = d.shape(slot)[axis];
    d.expect_shape(slot, y);
    total += y[axis];
    if (y[axis] > 0) parts.push_back(d.node.inputs[slot]);
  }
  y[axis] = total;
  d.set("axis", std::int64_t{axis});
  d.yield(y);
  d.node.inputs = parts;
}

void evaluate_concat(const Evaluation& e) {
  const std::int64_t axis = e.node.integer("axis");
  auto to = e.y().data.begin();
  for (std::int64_t outer = 0; outer < loops::size_of_axes(e.y().shape, 0, axis); ++outer) {
    for (const Tensor* part : e.in) {
      const std::int64_t run = loops::size_from(part->shape, axis);
      to = std::copy_n(part->data.begin() + outer * run, run, to);
    }
  }
}

void prepare_split(Draft& d) {
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  Shape y = d.shape(0);
  const std::int64_t size = y[axis];
  const std::int64_t parts = std::ssize(d.spec.outputs);
  if (d.node.has("num_outputs") && d.node.integer("num_outputs") != parts) {
    d.fail(fmt::format("'num_outputs' differs from its {} outputs", parts));
  }
  Ints sizes = d.take_integers("split", 1).value_or(Ints{});
  if (sizes.empty()) {
    sizes.assign(parts, ceil_div(size, parts));
    if (d.spec.opset >= 18) sizes.back() = size - (parts - 1) * sizes.back();
  }
  std::int64_t left = std::ssize(sizes) == parts ? size : -1;
  for (std::size_t i = 0; i < sizes.size() && left >= 0; ++i) {
    left = sizes[i] < 0 ? -1 : left - sizes[i];
    y[axis] = sizes[i];
    d.yield(y);
  }
  if (left != 0) {
    d.fail(fmt::format("mismatched shapes: axis {} of {} does not split into {} outputs of sizes {}", axis,
                       d.describe(0), parts, shape_text(sizes)));
  }
  d.node.attributes = {{"axis", std::int64_t{axis}}, {"split", sizes}};
  d.node.inputs.resize(1);
}

void evaluate_split(const Evaluation& e) {
  const auto axis = static_cast<int>(e.node.integer("axis"));
  std::int64_t start = 0;
  for (std::size_t i = 0; i < e.out.size(); ++i) {
    const std::int64_t end = start + e.node.integers("split")[i];
    e.out[i].data = loops::take(e.x(), axis, loops::sequence(start, end)).data;
    start = end;
  }
}

void prepare_slice(Draft& d) {
  const Ints starts = d.take_required_integers("starts", 1);
  const Ints ends = d.take_required_integers("ends", 2);
  const Ints axes =
      d.axes(d.take_integers("axes", 3).value_or(loops::sequence(0, std::ssize(starts))), d.rank(0));
  const Ints steps = d.take_integers("steps", 4).value_or(Ints(starts.size(), 1));
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    d.fail("'starts', 'ends', 'axes' and 'steps' differ in length");
  }
  Shape y = d.shape(0);
  Ints all_starts(y.size(), 0);
  Ints all_steps(y.size(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t size = y[axes[i]];
    if (steps[i] == 0) d.fail("a step is 0");
    if (size == 0) continue;
    const bool forward = steps[i] > 0;
    const std::int64_t last = forward ? size : size - 1;
    const std::int64_t start = std::clamp<std::int64_t>(starts[i] + (starts[i] < 0 ? size : 0), 0, last);
    const std::int64_t end =
        std::clamp<std::int64_t>(ends[i] + (ends[i] < 0 ? size : 0), forward ? 0 : -1, last);
    y[axes[i]] = ceil_div(std::max<std::int64_t>(0, forward ? end - start : start - end), std::abs(steps[i]));
    all_starts[axes[i]] = start;
    all_steps[axes[i]] = y[axes[i]] > 1 ? steps[i] : 1;
  }
  d.node.attributes = {{"starts", all_starts}, {"steps", all_steps}};
  d.node.inputs.resize(1);
  d.yield(y);
}

void evaluate_slice(const Evaluation& e) {
  const Ints& starts = e.node.integers("starts");
  const Ints& steps = e.node.integers("steps");
  remap_axes(e, [&](int axis, std::int64_t i) { return starts[axis] + i * steps[axis]; });
}

Ints checked_indices(const Tensor& indices, std::int64_t size, const std::string& place) {
  Ints checked;
  checked.reserve(indices.data.size());
  for (const double index : indices.data) checked.push_back(loops::checked_index(index, size, place));
  return checked;
}

void prepare_gather(Draft& d) {
  d.expect_type(1, DataType::kInt);
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  Shape y = d.shape(0);
  if (const auto known = d.builder.known(d.node.inputs[1])) checked_indices(*known, y[axis], d.node.place);
  const Shape indices = d.shape(1);
  y.insert(y.erase(y.begin() + axis), indices.begin(), indices.end());
  d.set("axis", std::int64_t{axis});
  d.yield(y);
}

void evaluate_gather(const Evaluation& e) {
  const auto axis = static_cast<int>(e.node.integer("axis"));
  e.y().data = loops::take(e.x(), axis, checked_indices(*e.in[1], e.x().shape[axis], e.node.place)).data;
}

void needs_of_gather(const NeedFlow& flow) {
  flow.require(0, flow.wanted);
  flow.require(1, {.index_limit = flow.graph.shape(flow.node.inputs[0])[flow.node.integer("axis")]});
}

void prepare_tile(Draft& d) {
  Ints repeats = d.take_required_integers("repeats", 1);
  // Opset 1 repeats along one axis, which a third input gives.
  if (const auto axis = d.take_integers("axis", 2)) {
    if (repeats.size() != 1 || axis->size() != 1) d.fail("'repeats' and 'axis' must be single numbers");
    const std::int64_t count = repeats[0];
    repeats.assign(d.rank(0), 1);
    repeats[d.axis(axis->front(), d.rank(0))] = count;
  }
  Shape y = d.shape(0);
  if (repeats.size() != y.size()) d.fail("'repeats' needs one entry for each axis of " + d.describe(0));
  check_shape(repeats, d.node.place);
  for (std::size_t axis = 0; axis < y.size(); ++axis) y[axis] = capped_product(y[axis], repeats[axis]);
  d.set("repeats", repeats);
  d.node.inputs.resize(1);
  d.yield(y);
}

void evaluate_tile(const Evaluation& e) {
  remap_axes(e, [&](int axis, std::int64_t i) { return i % e.x().shape[axis]; });
}

/// The amounts before and then after every axis.
Ints take_pads(Draft& d) {
  const int rank = d.rank(0);
  const Ints given = d.take_required_integers(d.node.has("paddings") ? "paddings" : "pads", 1);
  const Ints axes = d.axes(d.take_integers("axes", 3).value_or(loops::sequence(0, rank)), rank);
  if (given.size() != 2 * axes.size())
    d.fail(fmt::format("'pads' has {} entries, but needs {}", given.size(), 2 * axes.size()));
  Ints pads(2 * rank);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    pads[axes[i]] = given[i];
    pads[rank + axes[i]] = given[axes.size() + i];
  }
  return pads;
}

void crop_negative_pads(Draft& d, Ints& pads) {
  if (std::all_of(pads.begin(), pads.end(), [](std::int64_t pad) { return pad >= 0; })) return;
  const int rank = d.rank(0);
  Ints starts(rank);
  Ints ends = d.shape(0);
  for (int axis = 0; axis < rank; ++axis) {
    starts[axis] = std::max<std::int64_t>(0, -pads[axis]);
    ends[axis] += std::min<std::int64_t>(0, pads[rank + axis]);
    if (ends[axis] < starts[axis]) d.fail("'pads' removes more than there is of " + d.describe(0));
  }
  for (std::int64_t& pad : pads) pad = std::max<std::int64_t>(pad, 0);
  d.convert_input(0, "Slice", {{"starts", starts}, {"ends", ends}});
}

void prepare_pad(Draft& d) {
  Ints pads = take_pads(d);
  crop_negative_pads(d, pads);
  const bool constant = d.node.text("mode") == "constant";
  d.attribute_to_input("value", 2);
  if (!constant || !d.has_input(2) || element_count(d.shape(2)) == 0) {
    d.node.inputs[2] = d.builder.constant("", {d.type(0), {}, {0}});
  }
  d.expect_single(2);
  d.expect_same_type(2, 0);
  Shape y = d.shape(0);
  if (!constant && element_count(y) == 0) d.fail(d.describe(0) + " is empty");
  for (std::size_t axis = 0; axis < y.size(); ++axis) y[axis] += pads[axis] + pads[y.size() + axis];
  d.node.inputs = {d.node.inputs[0], d.node.inputs[2]};
  d.set("pads", pads);
  d.yield(y);
}

void evaluate_pad(const Evaluation& e) {
  const std::string& mode = e.node.text("mode");
  const Ints& pads = e.node.integers("pads");
  const auto source = [&](int axis, std::int64_t i) -> std::int64_t {
    const std::int64_t last = e.x().shape[axis] - 1;
    const std::int64_t index = i - pads[axis];
    if (mode == "constant") return index > last ? -1 : index;
    if (mode == "wrap") return (index % (last + 1) + last + 1) % (last + 1);
    if (mode == "edge" || last == 0) return std::clamp<std::int64_t>(index, 0, last);
    return last - std::abs(std::abs(index) % (2 * last) - last);
  };
  remap_axes(e, source, e.in[1]->data[0]);
}

void prepare_trilu(Draft& d) {
  d.expect_rank(0, 2, kMaxRank);
  const Ints k = d.take_integers("k", 1).value_or(Ints{0});
  if (k.size() != 1) d.fail("'k' must be a single number");
  d.set("k", k[0]);
  d.node.inputs.resize(1);
  d.yield(d.shape(0));
}

void evaluate_trilu(const Evaluation& e) {
  const Shape& shape = e.x().shape;
  const bool upper = e.node.integer("upper") != 0;
  const std::int64_t k = e.node.integer("k");
  for (std::int64_t i = 0; i < std::ssize(e.x().data); ++i) {
    const std::int64_t diagonal = i % shape.back() - i / shape.back() % shape[shape.size() - 2];
    if (upper ? diagonal >= k : diagonal <= k) e.y().data[i] = e.x().data[i];
  }
}

}  // namespace

void add_indexing_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back(
      {"Concat", 1, kMany, 1, {integer("axis")}, prepare_concat, evaluate_concat, needs_same_of_all});
  table.push_back({"Split",
                   1,
                   2,
                   kMany,
                   {integer("axis", 0), integers("split"), integer("num_outputs")},
                   prepare_split,
                   evaluate_split,
                   needs_same_of_first});
  table.push_back({"Slice",
                   1,
                   5,
                   1,
                   {integers("starts"), integers("ends"), integers("axes"), integers("steps")},
                   prepare_slice,
                   evaluate_slice,
                   needs_same_of_first});
  table.push_back(
      {"Gather", 2, 2, 1, {integer("axis", 0)}, prepare_gather, evaluate_gather, needs_of_gather});
  table.push_back({"Tile", 1, 3, 1, {integers("repeats")}, prepare_tile, evaluate_tile, needs_same_of_first});
  table.push_back({"Pad",
                   1,
                   4,
                   1,
                   {integers("pads"), integers("paddings"), integers("axes"), real("value"),
                    choice("mode", {"constant", "reflect", "edge", "wrap"})},
                   prepare_pad,
                   evaluate_pad,
                   needs_same_of_all});
  table.push_back({"Trilu",
                   1,
                   2,
                   1,
                   {flag("upper", true), integers("k")},
                   prepare_trilu,
                   evaluate_trilu,
                   needs_same_of_first});
}

}  // namespace swsim
