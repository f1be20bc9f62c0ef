// ArgMax, ArgMin and TopK as compares and reductions. Nothing branches on data, so their time does not depend
// on it.
#include <algorithm>
#include <cmath>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

Term with_nan_as(Term x, double value) {
  const DataType type = x.primitive().type;
  return is_floating(type) ? map(MapOp::kSelect, {equal(x, x), x, value}, type) : x;
}

/// Elements, and where each came from.
struct Candidates {
  Term values;
  Term indices;
};

/// Few long lines would leave most CPEs idle, so they are first searched in this many parts.
std::int64_t parts_for_search(std::int64_t lines, std::int64_t length) {
  constexpr std::int64_t kEnoughLines = 256;
  constexpr std::int64_t kShortLine = 16384;
  if (length <= kShortLine) return 1;
  std::int64_t parts = std::max<std::int64_t>(1, kEnoughLines / lines);
  while (length % parts != 0) --parts;
  return parts;
}

template <Combine combine>
Term extreme_index(const Call& call) {
  const int axis = static_cast<int>(call.node.integer("axis"));
  const Combine tie = call.node.integer("select_last_index") != 0 ? Combine::kMax : Combine::kMin;
  const auto best_along = [&](const Candidates& all, int along) -> Candidates {
    const Term best = reduce(combine, all.values, {along});
    return {best, reduce(tie, select(equal(all.values, best), all.indices, identity_of(tie)), {along})};
  };
  Shape shape = call[0].shape();
  const std::int64_t length = shape[axis];
  const std::int64_t parts = parts_for_search(element_count(shape) / length, length);
  if (parts > 1) {
    shape[axis] /= parts;
    shape.insert(shape.begin() + axis, parts);
  }
  const Term x = with_nan_as(reshape(call[0], shape), -identity_of(combine));
  const Term first = positions_along(x.draft(), x.rank(), axis, shape[axis]);
  if (parts == 1) return best_along({x, first}, axis).indices;
  const Candidates of_parts =
      best_along({x, positions_along(x.draft(), x.rank(), axis + 1, length / parts)}, axis + 1);
  return best_along({of_parts.values, of_parts.indices + first * static_cast<double>(shape[axis + 1])}, axis)
      .indices;
}

/// Keeps the first `k` of each part of a line of [outer, count, inner], in order. An element's rank is the
/// number of those in its part that come before it, which takes a compare with each.
Candidates best_of_parts(const Candidates& all, std::int64_t parts, std::int64_t k, bool largest) {
  Draft& draft = all.values.draft();
  const std::int64_t length = (all.values.shape()[1] + parts - 1) / parts;
  // [outer, parts, 1, length, inner], with the worst value there is as padding.
  const auto in_parts = [&](Term x) {
    draft.type = x.primitive().type;
    const Shape& shape = x.shape();
    const double worst = largest ? -HUGE_VAL : HUGE_VAL;
    return reshape(pad(x, {0, 0, 0}, {shape[0], parts * length, shape[2]}, worst),
                   {shape[0], parts, 1, length, shape[2]});
  };
  const Term values = in_parts(all.values);
  const Term indices = in_parts(all.indices);
  const auto across = [](Term x) { return transpose(x, {0, 1, 3, 2, 4}); };

  draft.type = DataType::kInt;
  const Term own = with_nan_as(across(values), HUGE_VAL);
  const Term other = with_nan_as(values, HUGE_VAL);
  const Term positions = positions_along(draft, 5, 3, length);
  const Term tied = select(equal(other, own), positions, HUGE_VAL);
  const Term order = select(largest ? less(own, other) : less(other, own), -1.0, tied);
  const Term rank = across(reduce(Combine::kSum, less(order, across(positions)), {3}));

  const auto ranked = [&](Term x) {
    draft.type = x.primitive().type;
    const Term picked = select(equal(rank, positions_along(draft, 5, 2, k)), x, 0.0);
    return reshape(reduce(Combine::kSum, picked, {3}), {values.shape()[0], parts * k, values.shape()[4]});
  };
  return {ranked(values), ranked(indices)};
}

/// A tournament, which takes of the order of k compares an element.
Term top_k(const Call& call) {
  constexpr std::int64_t kShrinkage = 8;
  constexpr std::int64_t kShortestPart = 64;
  const int axis = static_cast<int>(call.node.integer("axis"));
  const std::int64_t k = call.node.integer("k");
  const Shape& shape = call[0].shape();
  const std::int64_t outer = element_count(Shape(shape.begin(), shape.begin() + axis));
  Candidates best{reshape(call[0], {outer, shape[axis], element_count(shape) / outer / shape[axis]}),
                  positions_along(call[0].draft(), 3, 1, shape[axis])};
  for (std::int64_t parts = 0; parts != 1;) {
    parts = std::max<std::int64_t>(1, best.values.shape()[1] / std::max(kShrinkage * k, kShortestPart));
    best = best_of_parts(best, parts, k, call.node.integer("largest") != 0);
  }
  call.define(1, best.indices);
  return best.values;
}

}  // namespace

Rules ranking_rules() {
  return {
      {"ArgMax", extreme_index<Combine::kMax>}, {"ArgMin", extreme_index<Combine::kMin>}, {"TopK", top_k}};
}

}  // namespace swsim::lowering
