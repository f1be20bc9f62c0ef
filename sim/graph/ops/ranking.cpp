// Operators that find the largest or smallest elements along an axis.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/graph/ops/expansion.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

/// The indices of the first `count` elements in order along the node's axis. Equal ones keep their order,
/// or reverse it. As in NumPy, NaN is the largest to TopK, and both the largest and the smallest otherwise.
Tensor ranked_indices(const Evaluation& e, std::int64_t count, bool largest, bool last_first) {
  const Tensor& x = e.x();
  const std::int64_t axis = e.node.integer("axis");
  const std::int64_t size = x.shape[axis];
  const std::int64_t inner = loops::size_from(x.shape, axis + 1);
  Tensor ranked{DataType::kInt, x.shape, std::vector<double>(x.data.size() / size * count)};
  ranked.shape[axis] = count;
  const double nan_key = largest || e.node.op != "TopK" ? -HUGE_VAL : HUGE_VAL;
  for (std::int64_t line = 0; line < std::ssize(x.data) / size; ++line) {
    const auto key = [&](std::int64_t i) {
      const double item = x.data[(line / inner * size + i) * inner + line % inner];
      return std::pair(std::isnan(item) ? nan_key : largest ? -item : item, last_first ? -i : i);
    };
    Ints order = loops::sequence(0, size);
    std::ranges::partial_sort(order, order.begin() + count, {}, key);
    for (std::int64_t i = 0; i < count; ++i)
      ranked.data[(line / inner * count + i) * inner + line % inner] = static_cast<double>(order[i]);
  }
  return ranked;
}

int take_ranked_axis(Draft& d) {
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  if (d.shape(0)[axis] == 0) d.fail(d.describe(0) + " is empty");
  d.set("axis", std::int64_t{axis});
  return axis;
}

void prepare_extreme_index(Draft& d) {
  const int axis = take_ranked_axis(d);
  Shape y = d.shape(0);
  y[axis] = 1;
  if (d.node.integer("keepdims") == 0) y.erase(y.begin() + axis);
  d.yield(y, DataType::kInt);
}

void evaluate_extreme_index(const Evaluation& e) {
  e.y().data = ranked_indices(e, 1, e.node.op == "ArgMax", e.node.integer("select_last_index") != 0).data;
}

void prepare_top_k(Draft& d) {
  const int axis = take_ranked_axis(d);
  const Ints k = d.take_required_integers("k", 1);
  Shape y = d.shape(0);
  if (k.size() != 1 || k[0] < 0 || k[0] > y[axis])
    d.fail(fmt::format("'k' must be a single number from 0 to {}", y[axis]));
  y[axis] = k[0];
  d.set("k", k[0]);
  d.node.inputs.resize(1);
  d.yield(y);
  d.yield(y, DataType::kInt);
}

void evaluate_top_k(const Evaluation& e) {
  e.out[1] = ranked_indices(e, e.node.integer("k"), e.node.integer("largest") != 0, false);
  e.y() = e.out[1];
  e.y().type = e.x().type;
  find_operator("GatherElements")->evaluate({e.node, {&e.x(), &e.out[1]}, e.out});
}

/// Before opset 13, the input was seen as a matrix whose rows start at `axis`.
void expand_hardmax(const Expansion& x) {
  const Draft& d = x.draft;
  d.expect_floating();
  const bool as_matrix = d.spec.opset < 13;
  const int fallback = as_matrix && d.rank(0) > 1 ? 1 : -1;
  const std::int64_t given = d.axis(d.node.has("axis") ? d.node.integer("axis") : fallback, d.rank(0));
  const ValueId rows = as_matrix ? x.op("Flatten", {x.input(0)}, {{"axis", given}}) : x.input(0);
  const std::int64_t axis = as_matrix ? 1 : given;
  const Shape shape = x.shape(rows);
  const ValueId best =
      x.op("Equal", {x.op("ArgMax", {rows}, {{"axis", axis}}),
                     x.positions(shape[axis], static_cast<int>(std::ssize(shape) - 1 - axis))});
  x.define(0, x.reshape(x.cast(best, "float"), d.shape(0)));
}

}  // namespace

void add_ranking_operators(OperatorTable& table) {
  using namespace rule;
  const std::vector<AttributeRule> extreme = {integer("axis", 0), flag("keepdims", true),
                                              flag("select_last_index")};
  for (const char* name : {"ArgMax", "ArgMin"})
    table.push_back({name, 1, 1, 1, extreme, prepare_extreme_index, evaluate_extreme_index});
  // Sorted results are also right where any order would do.
  const std::vector<AttributeRule> top = {integer("axis", -1), integers("k"), flag("largest", true),
                                          ignored("sorted")};
  table.push_back({"TopK", 1, 2, 2, top, prepare_top_k, evaluate_top_k, needs_same_of_first});
  table.push_back(expanded("Hardmax", 1, 1, 1, {integer("axis")}, expand_hardmax));
}

}  // namespace swsim
