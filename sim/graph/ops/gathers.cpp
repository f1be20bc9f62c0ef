// Operators that read or write elements at indices which are data.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/base/error.h"
#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// The contents of an input that the file or the user gives, or that follow from them; otherwise null.
std::shared_ptr<const Tensor> stated_contents(Draft& d, int slot) {
  const auto read = d.builder.graph().values[d.node.inputs[slot]].read;
  return read ? read() : d.builder.known(d.node.inputs[slot]);
}

/// For each index of GatherElements or ScatterElements, the element that it names.
Ints element_offsets(const Node& node, const Shape& data, const Tensor& indices) {
  const std::int64_t axis = node.integer("axis");
  Ints strides = loops::broadcast_strides(data, data.size());
  const std::int64_t step = std::exchange(strides[axis], 0);
  Ints offsets(indices.data.size());
  loops::walk(indices.shape, strides, [&](std::int64_t i, std::int64_t offset) {
    offsets[i] = offset + step * loops::checked_index(indices.data[i], data[axis], node.place);
  });
  return offsets;
}

/// For each tuple of GatherND or ScatterND, the slice that it names.
Ints tuple_offsets(const Node& node, const Shape& data, const Tensor& indices) {
  const std::int64_t batch_axes = node.integer("batch_dims");
  const std::int64_t length = indices.shape.back();
  Ints offsets(indices.data.size() / length);
  for (std::int64_t i = 0; i < std::ssize(offsets); ++i) {
    offsets[i] = i / (std::ssize(offsets) / loops::size_of_axes(data, 0, batch_axes));
    for (std::int64_t part = 0; part < length; ++part) {
      const std::int64_t size = data[batch_axes + part];
      offsets[i] =
          offsets[i] * size + loops::checked_index(indices.data[i * length + part], size, node.place);
    }
  }
  return offsets;
}

using OffsetRule = Ints (*)(const Node&, const Shape&, const Tensor&);

template <OffsetRule offsets_of>
void evaluate_picks(const Evaluation& e) {
  const Ints offsets = offsets_of(e.node, e.x().shape, *e.in[1]);
  const std::int64_t run = std::ssize(e.y().data) / std::ssize(offsets);
  for (std::int64_t i = 0; i < std::ssize(offsets); ++i)
    std::copy_n(e.x().data.begin() + offsets[i] * run, run, e.y().data.begin() + i * run);
}

template <OffsetRule offsets_of>
void evaluate_updates(const Evaluation& e) {
  const std::map<std::string, loops::BinaryFunction> reductions = {
      {"none", [](double, double update) { return update; }},
      {"add", loops::add},
      {"mul", loops::multiply},
      {"max", loops::maximum},
      {"min", loops::minimum}};
  const loops::BinaryFunction combine = reductions.at(e.node.text("reduction"));
  const Ints offsets = offsets_of(e.node, e.x().shape, *e.in[1]);
  const std::vector<double>& updates = e.in[2]->data;
  e.y().data = e.x().data;
  for (std::size_t i = 0; i < updates.size(); ++i) {
    const std::size_t run = updates.size() / offsets.size();
    double& item = e.y().data[offsets[i / run] * run + i % run];
    item = combine(item, updates[i]);
  }
}

void check_element_indices(Draft& d) {
  d.expect_type(1, DataType::kInt);
  d.expect_rank(1, d.rank(0), d.rank(0));
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  for (int other = 0; other < d.rank(0); ++other) {
    if (other != axis && d.shape(1)[other] > d.shape(0)[other]) {
      d.fail(fmt::format("mismatched shapes: axis {} of {} is longer than that of {}", other, d.describe(1),
                         d.describe(0)));
    }
  }
  d.set("axis", std::int64_t{axis});
  if (const auto indices = stated_contents(d, 1)) element_offsets(d.node, d.shape(0), *indices);
}

/// Returns the shape of all the slices that the tuples name.
Shape check_tuples(Draft& d) {
  d.expect_type(1, DataType::kInt);
  d.expect_rank(1, 1, kMaxRank);
  const Shape data = d.shape(0);
  Shape slices = d.shape(1);
  const std::int64_t batch_axes = d.node.integer("batch_dims");
  if (batch_axes < 0 || batch_axes >= d.rank(1) || slices.back() < 1 ||
      batch_axes + slices.back() > d.rank(0) ||
      !std::equal(data.begin(), data.begin() + batch_axes, slices.begin())) {
    d.fail(fmt::format("mismatched shapes: {} cannot index {} after {} batch axes", d.describe(1),
                       d.describe(0), batch_axes));
  }
  if (const auto indices = stated_contents(d, 1)) tuple_offsets(d.node, data, *indices);
  const std::int64_t indexed = batch_axes + slices.back();
  slices.pop_back();
  slices.insert(slices.end(), data.begin() + indexed, data.end());
  return slices;
}

void yield_updated(Draft& d, const Shape& updates) {
  d.expect_same_type(2, 0);
  d.expect_shape(2, updates);
  d.yield(d.shape(0));
  if (element_count(updates) > 0) return;
  d.node.op = "Identity";
  d.node.attributes.clear();
  d.node.inputs.resize(1);
}

void prepare_scatter_elements(Draft& d) {
  d.node.op = "ScatterElements";
  check_element_indices(d);
  yield_updated(d, d.shape(1));
}

void prepare_scatter_nd(Draft& d) {
  d.set("batch_dims", std::int64_t{0});
  yield_updated(d, check_tuples(d));
}

void needs_of_indexed(const NeedFlow& flow) {
  const Shape& data = flow.graph.shape(flow.node.inputs[0]);
  const bool tuples = flow.node.has("batch_dims");
  const auto first = data.begin() + flow.node.integer(tuples ? "batch_dims" : "axis");
  const std::int64_t axes = tuples ? flow.graph.shape(flow.node.inputs[1]).back() : 1;
  flow.require(0, flow.wanted);
  flow.require(1, {.index_limit = *std::min_element(first, first + axes)});
  flow.require(2, flow.wanted);
}

void check_write_indices(const Node& node, const Tensor& starts, std::int64_t size, std::int64_t count) {
  for (const double start : starts.data) {
    if (start >= 0 && (node.text("mode") == "circular" || start <= static_cast<double>(size - count)))
      continue;
    throw InputError(node.place,
                     fmt::format("{} entries from index {} do not fit a cache of {}", count, start, size));
  }
}

void prepare_tensor_scatter(Draft& d) {
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  if (axis == 0) d.fail("'axis' cannot be the batch axis");
  d.set("axis", std::int64_t{axis});
  d.expect_same_type(1, 0);
  d.expect_rank(1, d.rank(0), d.rank(0));
  Shape update = d.shape(0);
  update[axis] = std::min(update[axis], d.shape(1)[axis]);
  d.expect_shape(1, update);
  d.expect_type(2, DataType::kInt);
  d.expect_shape(2, {update[0]});
  if (const auto starts = d.has_input(2) ? stated_contents(d, 2) : nullptr)
    check_write_indices(d.node, *starts, d.shape(0)[axis], update[axis]);
  d.yield(d.shape(0));
}

void evaluate_tensor_scatter(const Evaluation& e) {
  const Tensor& update = *e.in[1];
  const std::int64_t axis = e.node.integer("axis");
  const std::int64_t size = e.x().shape[axis];
  const std::int64_t count = update.shape[axis];
  const std::int64_t run = loops::size_from(update.shape, axis + 1);
  if (e.in[2] != nullptr) check_write_indices(e.node, *e.in[2], size, count);
  e.y().data = e.x().data;
  for (std::int64_t i = 0; i < std::ssize(update.data); i += run) {
    const double start = e.in[2] == nullptr ? 0 : e.in[2]->data[i / loops::size_from(update.shape, 1)];
    const auto wrapped = static_cast<std::int64_t>(std::fmod(start, static_cast<double>(size)));
    const std::int64_t entry = i / run / count * size + (wrapped + i / run % count) % size;
    std::copy_n(update.data.begin() + i, run, e.y().data.begin() + entry * run);
  }
}

void needs_of_tensor_scatter(const NeedFlow& flow) {
  const auto length = [&](int slot) {
    return flow.graph.shape(flow.node.inputs[slot])[flow.node.integer("axis")];
  };
  flow.require(0, flow.wanted);
  flow.require(1, flow.wanted);
  flow.require(2, {.index_limit = length(0) - length(1) + 1});
}

void prepare_one_hot(Draft& d) {
  if (is_floating(d.type(0))) d.convert_input(0, "Cast", {{"to", std::string("int")}});
  d.expect_single(1);
  const double depth = d.take_known(1, "depth")->data[0];
  if (!(depth >= 1 && depth <= static_cast<double>(kMaxElements))) d.fail("the depth must be from 1 to 2^40");
  d.expect_shape(2, {2});
  const int axis = d.axis(d.node.integer("axis"), d.rank(0) + 1);
  d.set("axis", std::int64_t{axis});
  Shape y = d.shape(0);
  y.insert(y.begin() + axis, static_cast<std::int64_t>(depth));
  d.yield(y, d.type(2));
}

void evaluate_one_hot(const Evaluation& e) {
  const std::int64_t axis = e.node.integer("axis");
  const std::int64_t depth = e.y().shape[axis];
  const std::int64_t inner = loops::size_from(e.y().shape, axis + 1);
  for (std::int64_t i = 0; i < std::ssize(e.y().data); ++i) {
    const double index = e.x().data[i / inner / depth * inner + i % inner];
    const std::int64_t position = i / inner % depth - (index < 0 ? depth : 0);
    e.y().data[i] = e.in[2]->data[index == static_cast<double>(position) ? 1 : 0];
  }
}

void needs_of_one_hot(const NeedFlow& flow) {
  if (flow.node.outputs[0] == kAbsent) return;
  flow.require(0, {.index_limit = flow.graph.shape(flow.node.outputs[0])[flow.node.integer("axis")]});
}

}  // namespace

void add_gather_operators(OperatorTable& table) {
  using namespace rule;
  const auto prepare_gather_elements = [](Draft& d) {
    check_element_indices(d);
    d.yield(d.shape(1));
  };
  const auto prepare_gather_nd = [](Draft& d) { d.yield(check_tuples(d)); };
  const std::vector<AttributeRule> along = {integer("axis", 0)};
  const std::vector<AttributeRule> batched = {integer("batch_dims", 0)};
  const std::vector<AttributeRule> reducing = {choice("reduction", {"none", "add", "mul", "max", "min"})};
  const std::vector<AttributeRule> both = {along[0], reducing[0]};
  const std::vector<AttributeRule> cache = {integer("axis", -2), choice("mode", {"linear", "circular"})};
  table.push_back({"GatherElements", 2, 2, 1, along, prepare_gather_elements, evaluate_picks<element_offsets>,
                   needs_of_indexed});
  table.push_back(
      {"GatherND", 2, 2, 1, batched, prepare_gather_nd, evaluate_picks<tuple_offsets>, needs_of_indexed});
  table.push_back({"ScatterElements", 3, 3, 1, both, prepare_scatter_elements,
                   evaluate_updates<element_offsets>, needs_of_indexed});
  table.push_back({"Scatter", 3, 3, 1, both, prepare_scatter_elements});
  table.push_back({"ScatterND", 3, 3, 1, reducing, prepare_scatter_nd, evaluate_updates<tuple_offsets>,
                   needs_of_indexed});
  table.push_back({"TensorScatter", 2, 3, 1, cache, prepare_tensor_scatter, evaluate_tensor_scatter,
                   needs_of_tensor_scatter});
  table.push_back(
      {"OneHot", 3, 3, 1, {integer("axis", -1)}, prepare_one_hot, evaluate_one_hot, needs_of_one_hot});
}

}  // namespace swsim
