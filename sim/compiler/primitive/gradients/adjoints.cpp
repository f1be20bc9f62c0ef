#include "sim/compiler/primitive/gradients/adjoints.h"

#include <algorithm>
#include <tuple>

namespace swsim::lowering {

Adjoints::Adjoints(Draft& draft, std::set<PrimitiveId> varying) : varying_(std::move(varying)) {
  std::map<std::tuple<PrimitiveId, Shape, Axes>, PrimitiveId> seen;
  for (const PrimitiveId id : varying_) {
    const auto* view = draft[id].as<View>();
    if (view == nullptr) continue;
    Axes moves = view->start;
    for (const View::Axis& axis : view->axes) moves.insert(moves.end(), {axis.input_axis, axis.step});
    first_views_[id] =
        seen.emplace(std::tuple(draft[id].inputs[0], draft[id].shape, moves), id).first->second;
  }
}

void Adjoints::add(Term x, Term part) {
  if (!wants(x)) return;
  const auto [sum, is_first] = sums_.emplace(x.id(), part);
  if (!is_first) sum->second = sum->second + part;
}

void Adjoints::add_box(Term x, Shape start, Term part) {
  if (part.shape() == x.shape()) return add(x, part);
  if (wants(x)) boxes_[x.id()].push_back({std::move(start), part});
}

void Adjoints::add_factors(Term weights, Factors factors) {
  const auto first = first_views_.find(weights.id());
  if (wants(weights))
    factors_[first == first_views_.end() ? weights.id() : first->second].push_back(std::move(factors));
}

std::optional<Term> Adjoints::total(Term x) {
  if (auto boxes = boxes_.extract(x.id()))
    add(x, assembled(std::move(boxes.mapped()), Shape(x.rank()), x.shape()));
  if (const auto factors = factors_.extract(x.id())) add(x, weight_gradient(factors.mapped(), x.shape()));
  const auto sum = sums_.find(x.id());
  return sum == sums_.end() ? std::nullopt : std::optional(sum->second);
}

Term Adjoints::assembled(std::vector<Box> boxes, const Shape& origin, const Shape& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::ranges::stable_sort(boxes, {}, [&](const Box& box) { return box.start[axis]; });
    // Runs of boxes that overlap along the axis, by where each begins.
    std::map<std::int64_t, std::vector<Box>> runs;
    std::int64_t end = 0;
    for (const Box& box : boxes) {
      if (runs.empty() || box.start[axis] >= end) runs[runs.empty() ? origin[axis] : box.start[axis]];
      runs.rbegin()->second.push_back(box);
      end = std::max(end, box.start[axis] + box.part.shape()[axis]);
    }
    if (runs.size() == 1) continue;
    std::vector<Term> parts;
    for (auto run = runs.begin(); run != runs.end(); ++run) {
      Shape own_origin = origin;
      Shape own_shape = shape;
      own_origin[axis] = run->first;
      own_shape[axis] =
          (std::next(run) == runs.end() ? origin[axis] + shape[axis] : std::next(run)->first) - run->first;
      parts.push_back(assembled(run->second, own_origin, own_shape));
    }
    return concat(parts, axis);
  }
  Term sum = 0.0;
  for (const Box& box : boxes) {
    Axes before = box.start;
    for (int axis = 0; axis < shape.size(); ++axis) before[axis] -= origin[axis];
    sum = sum + pad(box.part, before, shape, 0);
  }
  return sum;
}

Term Adjoints::weight_gradient(const std::vector<Factors>& all, const Shape& shape) {
  const Factors& first = all[0];
  const int axis = longest_summed_axis(first, shape);
  const auto is_alike = [&](const Factors& other) {
    return other.x.shape() == first.x.shape() && other.adjoint.shape() == first.adjoint.shape() &&
           other.how.axes == first.how.axes && other.how.channel_axis == first.how.channel_axis &&
           other.how.groups == first.how.groups;
  };
  if (axis < 0 || !std::ranges::all_of(all, is_alike)) {
    Term sum = 0.0;
    for (const Factors& factors : all) sum = sum + correlation(factors, shape);
    return sum;
  }
  std::vector<Term> inputs;
  std::vector<Term> adjoints;
  std::vector<PrimitiveId> key{axis};
  for (const Factors& factors : all) {
    inputs.push_back(factors.x);
    adjoints.push_back(factors.adjoint);
    key.push_back(factors.x.id());
  }
  if (!stacked_.contains(key)) stacked_.emplace(key, concat(inputs, axis));
  return correlation({first.how, stacked_.at(key), concat(adjoints, axis)}, shape);
}

Term summed_to(Term part, const Shape& from, const Shape& to) {
  Axes axes;
  double repeats = 1;
  for (int axis = 0; axis < from.size(); ++axis) {
    if (to[axis] == from[axis]) continue;
    if (part.shape()[axis] > 1) axes.push_back(axis);
    if (part.shape()[axis] == 1) repeats *= static_cast<double>(from[axis]);
  }
  return reduce(Combine::kSum, part, axes) * repeats;
}

Term zeros(Draft& draft, const Shape& shape) {
  return expand(emit(draft, Scalar{0}, {}, Shape(shape.size(), 1), draft.type), shape);
}

Term cofactor(Term x, Term others, Term zero_count) {
  const Term is_zero = equal(x, 0.0);
  return select(equal(zero_count, is_zero), others / select(is_zero, 1.0, x), 0.0);
}

}  // namespace swsim::lowering
