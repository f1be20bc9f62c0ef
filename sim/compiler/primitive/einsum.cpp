// Einsum as views, sums and at most one matrix product.
#include <algorithm>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

/// A tensor with a different label on each axis, and no axis of size 1.
struct Labelled {
  Term x;
  Axes labels;

  std::int64_t axis_of(std::int64_t label) const {
    const auto found = std::ranges::find(labels, label);
    return found == labels.end() ? View::kNone : found - labels.begin();
  }
  bool has(std::int64_t label) const { return axis_of(label) != View::kNone; }

  Shape sizes(const Axes& wanted) const {
    Shape shape;
    for (const std::int64_t label : wanted) shape.push_back(has(label) ? x.shape()[axis_of(label)] : 1);
    return shape;
  }

  /// With these axes, of size 1 where it lacks one. It may drop only axes of size 1.
  Term arranged(const Axes& wanted) const {
    Axes order;
    for (const std::int64_t label : wanted) order.push_back(axis_of(label));
    return transpose(x, order);
  }
};

Axes joined(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class Test>
Axes those(Axes labels, Test test) {
  std::erase_if(labels, [&](std::int64_t label) { return !test(label); });
  return labels;
}

/// A repeated label is a diagonal: one axis whose stride is the sum of theirs.
Labelled labelled(Term x, const Axes& labels) {
  Axes distinct;
  Axes order;
  Shape merged;
  for (int axis = 0; axis < labels.size(); ++axis) {
    if (x.shape()[axis] == 1 || std::ranges::count(distinct, labels[axis]) != 0) continue;
    distinct.push_back(labels[axis]);
    merged.push_back(1);
    for (int same = axis; same < labels.size(); ++same) {
      if (labels[same] != labels[axis]) continue;
      order.push_back(same);
      merged.back() *= x.shape()[axis];
    }
  }
  const Shape sizes = Labelled{x, labels}.sizes(distinct);
  x = reshape(transpose(x, order), merged);
  for (int axis = 0; axis < sizes.size(); ++axis)
    x = slice(x, axis, 0, sizes[axis], (merged[axis] - 1) / (sizes[axis] - 1));
  return {x, distinct};
}

Labelled summed_to(const Labelled& operand, const Axes& needed) {
  const Axes kept =
      those(operand.labels, [&](std::int64_t label) { return std::ranges::count(needed, label) != 0; });
  Axes axes;
  for (int axis = 0; axis < operand.labels.size(); ++axis) {
    if (std::ranges::count(kept, operand.labels[axis]) == 0) axes.push_back(axis);
  }
  return {Labelled{reduce(Combine::kSum, operand.x, axes), operand.labels}.arranged(kept), kept};
}

/// The axes that only `b` has become the columns. Those of `a` stay apart, which takes no copy.
Term product_of(const Labelled& a, const Labelled& b, const Axes& result) {
  const Axes summed =
      those(a.labels, [&](std::int64_t label) { return std::ranges::count(result, label) == 0; });
  if (summed.empty()) return a.arranged(result) * b.arranged(result);
  const Axes columns = those(result, [&](std::int64_t label) { return b.has(label) && !a.has(label); });
  Axes leading = those(result, [&](std::int64_t label) { return a.has(label); });
  constexpr std::int64_t kNoLabel = -1;
  const auto rows =
      std::find_if(leading.rbegin(), leading.rend(), [&](std::int64_t label) { return !b.has(label); });
  const std::int64_t row_label = rows == leading.rend() ? kNoLabel : *rows;
  std::erase(leading, row_label);
  const Axes with_rows = joined(leading, {row_label});
  const std::int64_t depth = element_count(a.sizes(summed));
  const Term left = reshape(a.arranged(joined(with_rows, summed)), joined(a.sizes(with_rows), {depth}));
  const Term right = reshape(b.arranged(joined(joined(leading, summed), columns)),
                             joined(b.sizes(leading), {depth, element_count(b.sizes(columns))}));
  const Term product = reshape(matrix_product(left, right), joined(a.sizes(with_rows), b.sizes(columns)));
  return Labelled{product, joined(with_rows, columns)}.arranged(result);
}

Term einsum(const Call& call) {
  const Axes& result = call.node.integers("labels");
  Labelled a = labelled(call[0], call.node.integers("labels.0"));
  if (!call.has(1)) return summed_to(a, result).arranged(result);
  Labelled b = labelled(call[1], call.node.integers("labels.1"));
  if (a.x.primitive().constant) std::swap(a, b);
  return product_of(summed_to(a, joined(result, b.labels)), summed_to(b, joined(result, a.labels)), result);
}

}  // namespace

Rules einsum_rules() {
  return {{"Einsum", einsum}};
}

}  // namespace swsim::lowering
