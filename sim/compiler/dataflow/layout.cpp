#include "sim/compiler/dataflow/layout.h"

#include <algorithm>
#include <cstdlib>

namespace swsim::compiler {

Layout dense_layout(const Shape& shape, int blocked, int lanes) {
  Layout layout{.strides = Shape(shape.size()), .blocked = blocked, .lanes = lanes};
  std::int64_t stride = blocked == Layout::kPlain ? 1 : lanes;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= axis == blocked ? shape[axis] / lanes : shape[axis];
  }
  return layout;
}

std::optional<Layout> layout_of_view(const Layout& input, const View& view, const Shape& shape) {
  Layout layout{.offset = input.offset, .strides = Shape(shape.size()), .lanes = input.lanes};
  for (int axis = 0; axis < view.start.size(); ++axis) layout.offset += input.along(axis, view.start[axis]);
  for (int axis = 0; axis < shape.size(); ++axis) {
    const View::Axis& moved = view.axes[axis];
    if (moved.input_axis == View::kNone || shape[axis] == 1) continue;
    if (moved.input_axis == input.blocked) {
      const bool whole_blocks =
          view.start[input.blocked] % input.lanes == 0 && shape[axis] % input.lanes == 0;
      if (moved.step != 1 || !whole_blocks) return std::nullopt;
      layout.blocked = axis;
    }
    layout.strides[axis] = input.strides[moved.input_axis] * moved.step;
  }
  return layout;
}

std::optional<Layout> layout_of_reshape(const Layout& input, const Shape& from, const Shape& to) {
  Layout layout{.offset = input.offset, .strides = Shape(to.size()), .lanes = input.lanes};
  // Blocks stay whole if their axis stays as it is, and those before it are at most cut.
  if (input.blocked != Layout::kPlain) {
    const std::int64_t before = element_count({from.begin(), from.begin() + input.blocked});
    std::int64_t covered = 1;
    for (layout.blocked = 0;
         layout.blocked < to.size() && (covered < before || layout.blocked < input.blocked);)
      covered *= to[layout.blocked++];
    if (covered != before || layout.blocked == to.size() || to[layout.blocked] != from[input.blocked])
      return std::nullopt;
    layout.strides[layout.blocked] = input.strides[input.blocked];
  }
  // From the innermost axis outwards, each new axis takes its elements from an evenly strided run.
  int next = static_cast<int>(from.size()) - 1;
  std::int64_t left = 1;
  std::int64_t stride = 1;
  for (int axis = static_cast<int>(to.size()) - 1; axis >= 0; --axis) {
    if (axis == layout.blocked) {
      next = input.blocked - 1;
      continue;
    }
    for (; left % to[axis] != 0; --next) {
      if (from[next] == 1) continue;
      if (left == 1) stride = input.strides[next];
      if (input.strides[next] != stride * left) return std::nullopt;
      left *= from[next];
    }
    layout.strides[axis] = stride;
    stride *= to[axis];
    left /= to[axis];
  }
  return layout;
}

bool is_row_major(const Layout& layout, const Shape& shape) {
  if (layout.blocked != Layout::kPlain) return false;
  const Layout dense = dense_layout(shape);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && layout.strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

std::int64_t longest_run(const Layout& layout, const Shape& shape) {
  std::int64_t run = layout.blocked == Layout::kPlain ? 1 : layout.lanes;
  for (bool grew = true; grew;) {
    grew = false;
    for (int axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t count = axis == layout.blocked ? shape[axis] / layout.lanes : shape[axis];
      if (count == 1 || std::abs(layout.strides[axis]) != run) continue;
      run *= count;
      grew = true;
    }
  }
  return run;
}

bool only_relabels(const View& view, const Shape& from, const Shape& to) {
  std::int64_t read = 1;
  for (int axis = 0; axis < to.size(); ++axis) {
    const View::Axis& moved = view.axes[axis];
    if (moved.input_axis == View::kNone || to[axis] == 1) continue;
    if (moved.step != 1) return false;
    read *= to[axis];
  }
  return read == element_count(from);
}

void for_each_offset(const Layout& layout, const Shape& shape,
                     const std::function<void(std::int64_t)>& visit) {
  const std::function<void(int, std::int64_t)> walk = [&](int axis, std::int64_t offset) {
    if (axis == shape.size()) return visit(offset);
    for (std::int64_t index = 0; index < shape[axis]; ++index)
      walk(axis + 1, offset + layout.along(axis, index));
  };
  walk(0, layout.offset);
}

}  // namespace swsim::compiler
