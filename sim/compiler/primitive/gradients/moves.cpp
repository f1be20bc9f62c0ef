// Adjoints go back to where each element came from.
#include <algorithm>

#include "sim/compiler/primitive/gradients/adjoints.h"
#include "sim/compiler/primitive/phases.h"

namespace swsim::lowering {
namespace {

/// The rows that a Scatter with these indices writes.
Term rows_at(Term x, Term indices) {
  const Shape& shape = x.shape();
  Draft& draft = x.draft();
  const DataType floating = std::exchange(draft.type, DataType::kInt);
  const auto size = static_cast<double>(shape[1]);
  Term rows = indices;
  if (shape[0] > 1) rows = from_start(rows, size) + positions_along(draft, 2, 0, shape[0]) * size;
  draft.type = floating;
  const std::int64_t count = element_count(indices.shape());
  const Term picked =
      emit(draft, Gather{0}, {reshape(x, {shape[0] * shape[1], shape[2]}), reshape(rows, {count})},
           {count, shape[2]}, x.primitive().type);
  return reshape(picked, {shape[0], indices.shape()[1], shape[2]});
}

}  // namespace

Term scattered(Term data, Term indices, Term updates, std::optional<Combine> combine) {
  return emit(data.draft(), Scatter{combine}, {data, indices, updates}, data.shape(), data.draft().type);
}

void pull_back(const View& how, const Pullback& back) {
  const Term x = back.input(0);
  Shape read = back.y.shape();
  Axes order(x.rank(), View::kNone);
  for (int axis = 0; axis < read.size(); ++axis) {
    if (how.axes[axis].input_axis == View::kNone) read[axis] = 1;
    if (how.axes[axis].input_axis != View::kNone) order[how.axes[axis].input_axis] = axis;
  }
  Term part = transpose(expand(summed_to(back.adjoint, back.y.shape(), read), read), order);
  Shape start = how.start;
  Axes steps(x.rank(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t count = part.shape()[axis];
    if (count == 1) continue;
    const std::int64_t step = how.axes[order[axis]].step;
    steps[axis] = std::abs(step);
    if (step > 0) continue;
    part = slice(part, axis, count - 1, count, -1);
    start[axis] += (count - 1) * step;
  }
  back.adjoints.add_box(x, start, spaced(part, steps));
}

void pull_back(const Reshape&, const Pullback& back) {
  const Term x = back.input(0);
  const bool is_uniform = element_count(back.adjoint.shape()) == 1;
  back.adjoints.add(
      x, is_uniform ? reshape(back.adjoint, Shape(x.rank(), 1)) : reshape(back.whole_adjoint(), x.shape()));
}

void pull_back(const Concat& how, const Pullback& back) {
  const Term whole = back.whole_adjoint();
  std::int64_t start = 0;
  for (int slot = 0; slot < back.y.primitive().inputs.size(); ++slot) {
    const std::int64_t count = back.input(slot).shape()[how.axis];
    if (back.wants(slot)) back.adjoints.add(back.input(slot), slice(whole, how.axis, start, count));
    start += count;
  }
}

void pull_back(const Gather& how, const Pullback& back) {
  const Term x = back.input(0);
  const Shape& shape = x.shape();
  const std::int64_t outer = element_count(Shape(shape.begin(), shape.begin() + how.axis));
  const std::int64_t inner = element_count(shape) / outer / shape[how.axis];
  const std::int64_t count = back.y.shape()[how.axis];
  const Term sums =
      scattered(zeros(x.draft(), {outer, shape[how.axis], inner}), expand(back.input(1), {outer, count}),
                reshape(back.whole_adjoint(), {outer, count, inner}), Combine::kSum);
  back.adjoints.add(x, reshape(sums, shape));
}

void pull_back(const Scatter& how, const Pullback& back) {
  const Term data = back.input(0);
  const Term indices = back.input(1);
  const Term updates = back.input(2);
  const Term g = back.whole_adjoint();
  const auto at_rows = [&](Term x) { return rows_at(x, indices); };
  const auto count_of = [&](Term in_data, Term in_updates) {
    return scattered(select(in_data, 1.0, 0.0), indices, select(in_updates, 1.0, 0.0), Combine::kSum);
  };
  const auto give = [&](Term to_data, Term to_updates) {
    back.adjoints.add(data, to_data);
    back.adjoints.add(updates, to_updates);
  };
  if (!how.combine) return give(scattered(g, indices, zeros(g.draft(), updates.shape()), {}), at_rows(g));
  if (how.combine == Combine::kSum) return give(g, at_rows(g));
  if (how.combine == Combine::kProduct) {
    const Term count = count_of(equal(data, 0.0), equal(updates, 0.0));
    const Term others =
        g * scattered(select(data, data, 1.0), indices, select(updates, updates, 1.0), how.combine);
    return give(cofactor(data, others, count), cofactor(updates, at_rows(others), at_rows(count)));
  }
  const Term kept = equal(data, back.y);
  const Term won = equal(updates, at_rows(back.y));
  const Term share = g / count_of(kept, won);
  give(select(kept, share, 0.0), select(won, at_rows(share), 0.0));
}

}  // namespace swsim::lowering
