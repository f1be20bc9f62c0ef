// Where a tensor's elements lie in memory.
#pragma once

#include <functional>
#include <optional>

#include "sim/compiler/primitive/primitive.h"

namespace swsim::compiler {

/// Offsets and strides count elements. At most one axis is blocked: `lanes` consecutive indices of it lie
/// side by side, and its stride leads from one such block to the next.
struct Layout {
  static constexpr int kPlain = -1;

  std::int64_t offset = 0;
  Shape strides;
  int blocked = kPlain;
  int lanes = 1;

  std::int64_t along(int axis, std::int64_t index) const {
    return axis == blocked ? index / lanes * strides[axis] + index % lanes : index * strides[axis];
  }
};

/// Row-major without gaps. The size of a blocked axis is a multiple of `lanes`.
Layout dense_layout(const Shape& shape, int blocked = Layout::kPlain, int lanes = 1);

/// The layout of a view or a reshape of the same memory, if strides can express it.
std::optional<Layout> layout_of_view(const Layout& input, const View& view, const Shape& shape);
std::optional<Layout> layout_of_reshape(const Layout& input, const Shape& from, const Shape& to);

/// Whether the elements lie in row-major order without gaps.
bool is_row_major(const Layout& layout, const Shape& shape);

/// The most elements that lie side by side, in any order of the axes.
std::int64_t longest_run(const Layout& layout, const Shape& shape);

/// Whether a view only permutes, adds or broadcasts axes, so that it reads every element of its input.
bool only_relabels(const View& view, const Shape& from, const Shape& to);

/// Calls `visit` with each element's offset, in row-major order of the logical indices.
void for_each_offset(const Layout& layout, const Shape& shape,
                     const std::function<void(std::int64_t)>& visit);

}  // namespace swsim::compiler
