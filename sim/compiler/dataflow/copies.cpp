#include "sim/compiler/dataflow/copies.h"

#include <optional>

#include "sim/compiler/dataflow/layout.h"

namespace swsim::compiler {
namespace {

/// A reshape that only adds or drops axes of size 1, as a view. Unlike a reshape, that needs no memory.
std::optional<View> unit_axis_view(const Shape& from, const Shape& to) {
  View view{.axes = std::vector<View::Axis>(to.size()), .start = Shape(from.size())};
  int next = 0;
  for (int axis = 0; axis < to.size(); ++axis) {
    if (to[axis] == 1) continue;
    while (from[next] == 1) ++next;
    if (from[next] != to[axis]) return std::nullopt;
    view.axes[axis].input_axis = next++;
  }
  return view;
}

class CopyInserter {
 public:
  CopyInserter(const PrimitiveGraph& lowered, bool free_crops)
      : lowered_(lowered),
        free_crops_(free_crops),
        renamed_(lowered.primitives.size()),
        is_value_(lowered.primitives.size()) {
    for (const PrimitiveId id : lowered.of_value) {
      if (id >= 0) is_value_[id] = true;
    }
  }

  PrimitiveGraph run() {
    for (PrimitiveId id = 0; id < renamed_.size(); ++id) {
      Primitive primitive = lowered_[id];
      for (PrimitiveId& input : primitive.inputs) input = renamed_[input];
      if (!primitive.constant) prepare_inputs(primitive);
      renamed_[id] = add(primitive);
      if (is_value_[id] && !(free_crops_ && crops_own_result(lowered_[id])))
        renamed_[id] = contiguous(renamed_[id], primitive.node);
    }
    result_.folded = lowered_.folded;
    result_.recomputes = lowered_.recomputes;
    for (const PrimitiveId id : lowered_.of_value) result_.of_value.push_back(id < 0 ? id : renamed_[id]);
    return std::move(result_);
  }

 private:
  bool crops_own_result(const Primitive& crop) const {
    const auto* view = crop.as<View>();
    if (view == nullptr || crop.constant || view->start.size() != crop.shape.size()) return false;
    for (int axis = 0; axis < crop.shape.size(); ++axis) {
      if (crop.shape[axis] > 1 && (view->axes[axis].input_axis != axis || view->axes[axis].step != 1))
        return false;
    }
    const Primitive& whole = lowered_[crop.inputs[0]];
    if (!whole.is<Reshape>() || 2 * element_count(crop.shape) < element_count(whole.shape)) return false;
    return lowered_[whole.inputs[0]].node == crop.node;
  }

  void prepare_inputs(Primitive& primitive) {
    std::vector<PrimitiveId>& inputs = primitive.inputs;
    if (primitive.is<Reshape>()) {
      if (const auto view = unit_axis_view(result_[inputs[0]].shape, primitive.shape)) primitive.kind = *view;
    }
    if (primitive.is<Reshape>() || primitive.is_indexed()) {
      for (PrimitiveId& input : inputs) input = contiguous(input, primitive.node);
    } else if (primitive.is<Concat>()) {
      for (PrimitiveId& input : inputs) input = copy(input, primitive.node);
    } else if (const auto* product = primitive.as<Contraction>()) {
      skip_unread_rows(primitive, *product);
    }
  }

  /// A stride over a single tap leaves whole rows unread. As a view, DMA skips them too. Along the last axis
  /// the pieces would be too small for that.
  void skip_unread_rows(Primitive& primitive, Contraction product) {
    Primitive rows = result_[primitive.inputs[0]];
    if (rows.constant) return;
    View view = identity_view(rows.shape.size());
    const Shape before = rows.shape;
    for (int axis = 0; axis + 1 < before.size(); ++axis) {
      WindowAxis& window = product.axes[axis];
      const bool inside = window.pad == 0 && (primitive.shape[axis] - 1) * window.stride < before[axis];
      if (window.taps > 1 || window.stride == 1 || !inside) continue;
      view.axes[axis].step = window.stride;
      rows.shape[axis] = primitive.shape[axis];
      window = {};
    }
    if (rows.shape == before) return;
    rows.kind = view;
    rows.inputs = {primitive.inputs[0]};
    rows.node = primitive.node;
    primitive.inputs[0] = add(rows);
    primitive.kind = product;
  }

  PrimitiveId contiguous(PrimitiveId id, int node) {
    return is_row_major(as_if_plain_[id], result_[id].shape) ? id : copy(id, node);
  }

  PrimitiveId copy(PrimitiveId id, int node) {
    return add({Map{MapOp::kCopy}, {id}, result_[id].shape, result_[id].type, false, node});
  }

  PrimitiveId add(const Primitive& primitive) {
    Layout layout = dense_layout(primitive.shape);
    if (const auto* view = primitive.as<View>(); view != nullptr && !primitive.constant) {
      layout = layout_of_view(as_if_plain_[primitive.inputs[0]], *view, primitive.shape).value_or(layout);
    }
    as_if_plain_.push_back(std::move(layout));
    result_.primitives.push_back(primitive);
    return static_cast<PrimitiveId>(result_.primitives.size()) - 1;
  }

  const PrimitiveGraph& lowered_;
  bool free_crops_;
  PrimitiveGraph result_;
  std::vector<PrimitiveId> renamed_;
  std::vector<bool> is_value_;
  std::vector<Layout> as_if_plain_;  ///< each tensor's layout if all stored ones were row-major
};

}  // namespace

PrimitiveGraph with_explicit_copies(const PrimitiveGraph& lowered, bool free_crops) {
  return CopyInserter(lowered, free_crops).run();
}

}  // namespace swsim::compiler
