#include "sim/compiler/kernel/index.h"

#include <algorithm>
#include <cstdlib>

namespace swsim::compiler {

std::int64_t Index::lowest(const Structure& k) const {
  std::int64_t sum = offset;
  for (const Part& part : parts) sum += std::min<std::int64_t>(part.step, 0) * (k.full_size(part.dim) - 1);
  return sum;
}

std::int64_t Index::highest(const Structure& k) const {
  std::int64_t sum = offset;
  for (const Part& part : parts) sum += std::max<std::int64_t>(part.step, 0) * (k.full_size(part.dim) - 1);
  return sum;
}

bool Index::covers(const Structure& k, std::int64_t size) const {
  std::int64_t covered = 1;
  for (auto part = parts.rbegin(); part != parts.rend(); covered *= k.full_size(part++->dim)) {
    if (part->step != covered) return false;
  }
  return offset == 0 && covered == size;
}

DimId Index::whole(const Structure& k, std::int64_t size) const {
  return parts.size() == 1 && covers(k, size) ? parts[0].dim : kNone;
}

Dims dims_of(const Indices& indices) {
  Dims dims;
  for (const Index& index : indices) {
    for (const Index::Part& part : index.parts) dims.push_back(part.dim);
  }
  return dims;
}

Indices before_view(const View& view, const Indices& indices) {
  Indices inner(view.start.size());
  for (int axis = 0; axis < indices.size(); ++axis) {
    const View::Axis& moved = view.axes[axis];
    if (moved.input_axis == View::kNone) continue;
    Index& index = inner[moved.input_axis] = indices[axis];
    index.offset *= moved.step;
    for (Index::Part& part : index.parts) part.step *= moved.step;
  }
  for (int axis = 0; axis < inner.size(); ++axis) inner[axis].offset += view.start[axis];
  return inner;
}

Regrouped before_reshape(const Structure& k, const Shape& from, const Shape& to, const Indices& indices) {
  const Shape outer_strides = dense_layout(to).strides;
  const Shape strides = dense_layout(from).strides;
  Indices inner(from.size());
  std::int64_t offset = 0;
  for (int axis = 0; axis < to.size(); ++axis) {
    offset += indices[axis].offset * outer_strides[axis];
    for (const Index::Part& part : indices[axis].parts) {
      const std::int64_t step = part.step * outer_strides[axis];
      const std::int64_t length = std::abs(step);
      const auto home =
          std::ranges::find_if(strides, [&](std::int64_t s) { return s <= length; }) - strides.begin();
      if (length % strides[home] != 0) return {};
      const std::int64_t span = strides[home] * from[home];
      const std::int64_t size = k.full_size(part.dim);
      if (length * (size - 1) >= span) {
        if (span % length != 0 || span == length || size % (span / length) != 0) return {};
        return {.cut = part.dim, .inner_size = span / length};
      }
      inner[home].parts.push_back({part.dim, step / strides[home]});
    }
  }
  for (int axis = 0; axis < from.size(); ++axis) {
    inner[axis].offset = offset / strides[axis] % from[axis];
    // No index may carry into the next axis.
    if (inner[axis].lowest(k) < 0 || inner[axis].highest(k) >= from[axis]) return {};
  }
  return {std::move(inner)};
}

std::optional<Layout> layout_along_dims(const Layout& layout, const Indices& indices) {
  Layout result{.offset = layout.offset, .lanes = layout.lanes};
  for (int axis = 0; axis < indices.size(); ++axis) {
    const Index& index = indices[axis];
    result.offset += layout.along(axis, index.offset);
    const int lanes = axis == layout.blocked ? layout.lanes : 1;
    for (const Index::Part& part : index.parts) {
      if (part.step % lanes == 0) {
        result.strides.push_back(part.step / lanes * layout.strides[axis]);
        continue;
      }
      if (part.step != 1 || index.offset % lanes != 0) return std::nullopt;
      result.blocked = static_cast<int>(result.strides.size());
      result.strides.push_back(layout.strides[axis]);
    }
  }
  return result;
}

}  // namespace swsim::compiler
