// Operators that give the same elements another shape or order.
#include <fmt/core.h>

#include <algorithm>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

void yield_view(Draft& d, const Shape& shape) {
  d.node.attributes.clear();
  d.node.inputs.resize(1);
  d.yield(shape);
}

/// A shape may be joined from parts of which one size lies in an absent weight file. The element count
/// fixes that size, so it is replaced by -1.
void infer_unknown_size(Draft& d) {
  if (!d.has_input(1) || d.builder.known(d.node.inputs[1])) return;
  const Node* producer = d.builder.producer(d.node.inputs[1]);
  const bool joined = producer != nullptr && producer->op == "Concat";
  const std::vector<ValueId> parts = joined ? producer->inputs : std::vector{d.node.inputs[1]};
  Tensor target{DataType::kInt, {}, {}};
  for (const ValueId part : parts) {
    const auto known = d.builder.known(part);
    if (!known && element_count(d.builder.graph().shape(part)) != 1) return;
    const std::vector<double> sizes = known ? known->data : std::vector{-1.0};
    target.data.insert(target.data.end(), sizes.begin(), sizes.end());
    if (target.data.size() > kMaxRank) return;
  }
  if (std::count(target.data.begin(), target.data.end(), -1.0) != 1) return;
  target.shape = {std::ssize(target.data)};
  d.node.inputs[1] = d.builder.constant("", target);
}

void prepare_reshape(Draft& d) {
  infer_unknown_size(d);
  const Shape x = d.shape(0);
  const Ints given = d.take_required_integers("shape", 1);
  if (given.size() > kMaxRank) check_shape(given, d.node.place);
  const auto mismatch = [&] {
    d.fail(fmt::format("mismatched shapes: {} cannot be reshaped to {}", d.describe(0), shape_text(given)));
  };
  Shape y = given;
  std::int64_t* inferred = nullptr;
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < y.size(); ++axis) {
    if (y[axis] == 0 && d.node.integer("allowzero") == 0) {
      if (axis >= x.size()) mismatch();
      y[axis] = x[axis];
    }
    if (y[axis] < -1 || (y[axis] == -1 && inferred != nullptr)) mismatch();
    if (y[axis] == -1) {
      inferred = &y[axis];
    } else {
      count = capped_product(count, y[axis]);
    }
  }
  if (inferred != nullptr) {
    if (count == 0) mismatch();
    *inferred = element_count(x) / count;
    count *= *inferred;
  }
  if (count != element_count(x)) mismatch();
  yield_view(d, y);
}

void prepare_flatten(Draft& d) {
  const Shape x = d.shape(0);
  const std::int64_t given = d.node.integer("axis");
  const int axis = given == d.rank(0) ? d.rank(0) : d.axis(given, d.rank(0));
  yield_view(d, {loops::size_of_axes(x, 0, axis), loops::size_from(x, axis)});
}

void prepare_squeeze(Draft& d) {
  const Shape x = d.shape(0);
  const Ints axes = d.axes(d.take_integers("axes", 1).value_or(Ints{}), d.rank(0));
  Shape y;
  Ints removed;
  for (int axis = 0; axis < d.rank(0); ++axis) {
    const bool dropped = axes.empty() ? x[axis] == 1 : std::count(axes.begin(), axes.end(), axis) != 0;
    if (dropped && x[axis] != 1)
      d.fail(fmt::format("mismatched shapes: axis {} of {} is not 1", axis, d.describe(0)));
    if (dropped) removed.push_back(axis);
    if (!dropped) y.push_back(x[axis]);
  }
  yield_view(d, y);
  d.set("axes", removed);
}

void prepare_unsqueeze(Draft& d) {
  Ints axes = d.take_required_integers("axes", 1);
  if (axes.size() > kMaxRank) check_shape(axes, d.node.place);
  axes = d.axes(axes, d.rank(0) + static_cast<int>(axes.size()));
  std::sort(axes.begin(), axes.end());
  Shape y = d.shape(0);
  for (const std::int64_t axis : axes) y.insert(y.begin() + axis, 1);
  yield_view(d, y);
  d.set("axes", axes);
}

Operator view(const char* name, int max_inputs, const std::vector<AttributeRule>& rules,
              void (*prepare)(Draft&)) {
  return {name,
          1,
          max_inputs,
          1,
          rules,
          prepare,
          [](const Evaluation& e) { e.y().data = e.x().data; },
          needs_same_of_first};
}

void prepare_transpose(Draft& d) {
  const Shape x = d.shape(0);
  Ints permutation = loops::sequence(0, d.rank(0));
  std::reverse(permutation.begin(), permutation.end());
  if (d.node.has("perm")) permutation = d.axes(d.node.integers("perm"), d.rank(0));
  if (permutation.size() != x.size()) d.fail("'perm' needs one entry for each axis of " + d.describe(0));
  Shape y;
  for (const std::int64_t axis : permutation) y.push_back(x[axis]);
  d.set("perm", permutation);
  d.yield(y);
}

void evaluate_transpose(const Evaluation& e) {
  e.y().data = loops::transpose(e.x().data, e.x().shape, e.node.integers("perm"));
}

void prepare_expand(Draft& d) {
  const Shape target = d.take_required_integers("shape", 1);
  check_shape(target, d.node.place);
  yield_view(d, d.broadcast(d.shape(0), target));
}

std::int64_t checked_block_size(const Draft& d) {
  d.expect_rank(0, 4, 4);
  const std::int64_t block = d.node.integer("blocksize");
  if (block < 1 || block > 1024) d.fail("'blocksize' must be from 1 to 1024");
  return block;
}

void prepare_depth_to_space(Draft& d) {
  const std::int64_t b = checked_block_size(d);
  const Shape x = d.shape(0);
  if (x[1] % (b * b) != 0)
    d.fail(fmt::format("mismatched shapes: {} does not divide the channels of {}", b * b, d.describe(0)));
  d.yield({x[0], x[1] / (b * b), x[2] * b, x[3] * b});
}

void evaluate_depth_to_space(const Evaluation& e) {
  const Shape& x = e.x().shape;
  const std::int64_t b = e.node.integer("blocksize");
  const std::int64_t channels = e.y().shape[1];
  e.y().data = e.node.text("mode") == "DCR"
                   ? loops::transpose(e.x().data, {x[0], b, b, channels, x[2], x[3]}, {0, 3, 4, 1, 5, 2})
                   : loops::transpose(e.x().data, {x[0], channels, b, b, x[2], x[3]}, {0, 1, 4, 2, 5, 3});
}

void prepare_space_to_depth(Draft& d) {
  const std::int64_t b = checked_block_size(d);
  const Shape x = d.shape(0);
  if (x[2] % b != 0 || x[3] % b != 0) {
    d.fail(fmt::format("mismatched shapes: {} does not divide the height and width of {}", b, d.describe(0)));
  }
  d.yield({x[0], x[1] * b * b, x[2] / b, x[3] / b});
}

void evaluate_space_to_depth(const Evaluation& e) {
  const Shape& x = e.x().shape;
  const std::int64_t b = e.node.integer("blocksize");
  e.y().data = loops::transpose(e.x().data, {x[0], x[1], x[2] / b, b, x[3] / b, b}, {0, 3, 5, 1, 2, 4});
}

}  // namespace

void add_layout_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back(view("Identity", 1, {}, [](Draft& d) { d.yield(d.shape(0)); }));
  table.push_back(view("Reshape", 2, {integers("shape"), flag("allowzero")}, prepare_reshape));
  table.push_back(view("Flatten", 1, {integer("axis", 1)}, prepare_flatten));
  table.push_back(view("Squeeze", 2, {integers("axes")}, prepare_squeeze));
  table.push_back(view("Unsqueeze", 2, {integers("axes")}, prepare_unsqueeze));
  table.push_back(
      {"Transpose", 1, 1, 1, {integers("perm")}, prepare_transpose, evaluate_transpose, needs_same_of_first});
  table.push_back({"Expand",
                   1,
                   2,
                   1,
                   {integers("shape")},
                   prepare_expand,
                   [](const Evaluation& e) { loops::broadcast_into(e.y(), e.x()); },
                   needs_same_of_first});
  table.push_back({"DepthToSpace",
                   1,
                   1,
                   1,
                   {required(integer("blocksize")), choice("mode", {"DCR", "CRD"})},
                   prepare_depth_to_space,
                   evaluate_depth_to_space,
                   needs_same_of_first});
  table.push_back({"SpaceToDepth",
                   1,
                   1,
                   1,
                   {required(integer("blocksize"))},
                   prepare_space_to_depth,
                   evaluate_space_to_depth,
                   needs_same_of_first});
}

}  // namespace swsim
