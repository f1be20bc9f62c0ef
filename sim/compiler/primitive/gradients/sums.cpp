// Adjoints of reductions and scans.
#include <numeric>

#include "sim/compiler/primitive/gradients/adjoints.h"
#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

Term sums_from_end(Term x, int axis) {
  return reversed(scan(Combine::kSum, reversed(x, axis), axis, false), axis);
}

/// Each running maximum or minimum gives its adjoint to the last element that reached it.
Term to_running_extremes(const Pullback& back, int axis) {
  const Term x = back.input(0);
  Draft& draft = x.draft();
  const std::int64_t length = x.shape()[axis];
  const DataType floating = std::exchange(draft.type, DataType::kInt);
  const Term sources =
      scan(Combine::kMax, select(equal(x, back.y), positions_along(draft, x.rank(), axis, length), 0.0), axis,
           false);
  draft.type = floating;
  Axes swapped(x.rank());
  std::iota(swapped.begin(), swapped.end(), 0);
  std::swap(swapped[axis], swapped.back());
  const Term g = transpose(back.whole_adjoint(), swapped);
  const Shape lines{element_count(x.shape()) / length, length, 1};
  const Term sums = scattered(zeros(draft, lines), reshape(transpose(sources, swapped), {lines[0], length}),
                              reshape(g, lines), Combine::kSum);
  return transpose(reshape(sums, g.shape()), swapped);
}

}  // namespace

/// Elements that tie for a maximum or a minimum share its adjoint.
void pull_back(const Reduce& how, const Pullback& back) {
  const Term x = back.input(0);
  if (how.combine == Combine::kSum) return back.adjoints.add(x, back.adjoint);
  const auto count_of = [&](Term test) {
    return summed_to(select(test, 1.0, 0.0), x.shape(), back.y.shape());
  };
  if (how.combine == Combine::kProduct) {
    const Term others = emit(x.draft(), how, {select(x, x, 1.0)}, back.y.shape(), x.draft().type);
    return back.adjoints.add(x, cofactor(x, back.adjoint * others, count_of(equal(x, 0.0))));
  }
  const Term reaches = equal(x, back.y);
  back.adjoints.add(x, select(reaches, back.adjoint / count_of(reaches), 0.0));
}

void pull_back(const Scan& how, const Pullback& back) {
  const Term x = back.input(0);
  if (how.combine == Combine::kSum)
    return back.adjoints.add(x, sums_from_end(back.whole_adjoint(), how.axis));
  if (how.combine != Combine::kProduct) return back.adjoints.add(x, to_running_extremes(back, how.axis));
  // The first zero has the products without it. Later elements have none.
  const Term count = scan(Combine::kSum, select(x, 0.0, 1.0), how.axis, false);
  const Term without =
      scan(Combine::kProduct, select(x, x, select(equal(count, 1.0), 1.0, 0.0)), how.axis, false);
  const Term others = select(x, sums_from_end(back.adjoint * back.y, how.axis),
                             sums_from_end(back.adjoint * without, how.axis));
  back.adjoints.add(x, cofactor(x, others, count));
}

}  // namespace swsim::lowering
