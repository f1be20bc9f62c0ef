// Views and reshapes, with chains of them composed.
#include <algorithm>
#include <numeric>

#include "sim/compiler/primitive/terms.h"

namespace swsim {

View identity_view(std::size_t rank) {
  View view{.start = Shape(rank)};
  for (int axis = 0; axis < rank; ++axis) view.axes.push_back({axis, 1});
  return view;
}

}  // namespace swsim

namespace swsim::lowering {
namespace {

Shape without_units(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Term input_of(Term x) {
  return {x.draft(), x.primitive().inputs[0]};
}

/// Whether a view only adds or drops axes of size 1.
bool keeps_order(const View& how, const Shape& input, const Shape& output) {
  int previous = View::kNone;
  for (int axis = 0; axis < output.size(); ++axis) {
    if (output[axis] == 1) continue;
    if (how.axes[axis].input_axis <= previous || how.axes[axis].step != 1) return false;
    previous = how.axes[axis].input_axis;
  }
  return element_count(input) == element_count(output);
}

/// Whether x is its input's elements in the same order, and may be bypassed.
bool is_relabelling(Term x) {
  if (x.draft().entries[x.id()].cut) return false;
  const auto* how = x.primitive().as<View>();
  return how != nullptr ? keeps_order(*how, input_of(x).shape(), x.shape()) : x.primitive().is<Reshape>();
}

/// Merging the data movement of two nodes would be fusion, which is not lowering's to decide.
bool composes(Term x) {
  const Primitive& inner = x.primitive();
  return inner.is<View>() && (inner.constant || inner.node == x.draft().node || is_relabelling(x));
}

View composed(const View& inner, const View& outer) {
  View how{outer.axes, inner.start};
  for (int axis = 0; axis < inner.axes.size(); ++axis) {
    const View::Axis& moved = inner.axes[axis];
    if (moved.input_axis != View::kNone) how.start[moved.input_axis] += moved.step * outer.start[axis];
  }
  for (View::Axis& axis : how.axes) {
    if (axis.input_axis == View::kNone) continue;
    const View::Axis& moved = inner.axes[axis.input_axis];
    axis =
        moved.input_axis == View::kNone ? View::Axis{} : View::Axis{moved.input_axis, moved.step * axis.step};
  }
  return how;
}

}  // namespace

Term view(Term x, View how, const Shape& shape) {
  if (shape == x.shape() && keeps_order(how, x.shape(), shape)) return x;
  if (composes(x)) return view(input_of(x), composed(*x.primitive().as<View>(), how), shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) how.axes[axis].step = 1;
  }
  return emit(x.draft(), std::move(how), {x}, shape, x.primitive().type);
}

Term reshape(Term x, const Shape& shape) {
  const Shape sizes = without_units(shape);
  if (without_units(x.shape()) != sizes) {
    if (is_relabelling(x)) return reshape(input_of(x), shape);
    return emit(x.draft(), Reshape{}, {x}, shape, x.primitive().type);
  }
  View how{std::vector<View::Axis>(shape.size()), Shape(x.rank(), 0)};
  int from = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    while (shape[axis] != 1 && x.shape()[from] == 1) ++from;
    if (from < x.rank() && x.shape()[from] == shape[axis]) how.axes[axis].input_axis = from++;
  }
  return view(x, std::move(how), shape);
}

Term transpose(Term x, const Axes& order) {
  View how{{}, Shape(x.rank(), 0)};
  Shape shape;
  for (const std::int64_t axis : order) {
    how.axes.push_back({static_cast<int>(axis), 1});
    shape.push_back(axis == View::kNone ? 1 : x.shape()[axis]);
  }
  return view(x, std::move(how), shape);
}

Term with_rank(Term x, int rank) {
  if (x.rank() == rank) return x;
  Axes order(rank, View::kNone);
  std::iota(order.end() - x.rank(), order.end(), 0);
  return transpose(x, order);
}

Term along_channels(Term list, int rank) {
  Axes order(rank, View::kNone);
  order[1] = 0;
  return transpose(list, order);
}

Term expand(Term x, const Shape& shape) {
  x = with_rank(x, static_cast<int>(shape.size()));
  View how = identity_view(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] != shape[axis]) how.axes[axis] = {};
  }
  return view(x, std::move(how), shape);
}

Term reversed(Term x, int axis) {
  return slice(x, axis, x.shape()[axis] - 1, x.shape()[axis], -1);
}

Term slice(Term x, int axis, std::int64_t start, std::int64_t count, std::int64_t step) {
  View how = identity_view(x.rank());
  how.start[axis] = start;
  how.axes[axis] = step == 0 ? View::Axis{} : View::Axis{axis, step};
  Shape shape = x.shape();
  shape[axis] = count;
  return view(x, std::move(how), shape);
}

Term repeat(Term x, const Axes& repeats, bool each_element) {
  View how{{}, Shape(x.rank(), 0)};
  Shape spread;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    how.axes.push_back({axis, 1});
    spread.push_back(x.shape()[axis]);
    shape.push_back(x.shape()[axis] * repeats[axis]);
    if (repeats[axis] == 1) continue;
    how.axes.insert(how.axes.end() - (each_element ? 0 : 1), View::Axis{});
    spread.insert(spread.end() - (each_element ? 0 : 1), repeats[axis]);
  }
  return reshape(view(x, std::move(how), spread), shape);
}

Term take(Term x, int axis, const Axes& indices) {
  const auto count = static_cast<std::int64_t>(indices.size());
  const std::int64_t step = count > 1 ? indices[1] - indices[0] : 1;
  const auto uneven = [&](std::int64_t a, std::int64_t b) { return b - a != step; };
  if (std::adjacent_find(indices.begin(), indices.end(), uneven) == indices.end()) {
    return slice(x, axis, indices[0], count, step);
  }
  const Term list = table(x.draft(), {count}, DataType::kInt,
                          [indices] { return std::vector<double>(indices.begin(), indices.end()); });
  Shape shape = x.shape();
  shape[axis] = count;
  return emit(x.draft(), Gather{axis}, {x, list}, shape, x.primitive().type);
}

}  // namespace swsim::lowering
