#include "sim/compiler/dataflow/blocking.h"

#include <boost/pending/disjoint_sets.hpp>

#include "sim/compiler/dataflow/layout.h"

namespace swsim::compiler {
namespace {

bool is_convolution(const Primitive& primitive) {
  const auto* product = primitive.as<Contraction>();
  return product != nullptr && product->channel_axis == kChannelAxis && primitive.shape.size() > 2;
}

bool has_channels(const Primitive& primitive) {
  return !primitive.constant && primitive.shape.size() > 2;
}

/// Tensors that a chain of operators connects to a convolution or a window without moving the channels.
std::vector<bool> find_images(const PrimitiveGraph& graph) {
  const int count = static_cast<int>(graph.primitives.size());
  boost::disjoint_sets_with_storage<> sets(count);
  for (PrimitiveId id = 0; id < count; ++id) {
    const Primitive& primitive = graph[id];
    if (!has_channels(primitive) || primitive.is<Reshape>()) continue;
    if (primitive.is<Contraction>() && !is_convolution(primitive)) continue;
    const auto* view = primitive.as<View>();
    if (view != nullptr && view->axes[kChannelAxis].input_axis != kChannelAxis) continue;
    for (const PrimitiveId input : primitive.inputs) {
      if (has_channels(graph[input]) && graph[input].shape.size() == primitive.shape.size()) {
        sets.union_set(id, input);
      }
    }
  }
  std::vector<bool> image_set(count);
  for (PrimitiveId id = 0; id < count; ++id) {
    const auto* window = graph[id].as<Window>();
    const bool pools =
        window != nullptr && has_channels(graph[id]) && window->axes[kChannelAxis] == WindowAxis{};
    if (pools || is_convolution(graph[id])) image_set[sets.find_set(id)] = true;
  }
  std::vector<bool> images(count);
  for (PrimitiveId id = 0; id < count; ++id) images[id] = image_set[sets.find_set(id)];
  return images;
}

class Blocking {
 public:
  Blocking(const PrimitiveGraph& graph, int lanes)
      : graph_(graph), lanes_(lanes), blocked_(find_images(graph)) {
    for (PrimitiveId id = 0; id < blocked_.size(); ++id) {
      const Primitive& primitive = graph[id];
      const bool alias = primitive.is<View>() || primitive.is<Reshape>();
      stored_.push_back(alias && !primitive.constant ? stored_[primitive.inputs[0]] : id);
      if (alias || !has_channels(primitive) || lanes == 1 || primitive.shape[kChannelAxis] % lanes != 0 ||
          element_count(primitive.shape) == primitive.shape[0] * primitive.shape[kChannelAxis]) {
        blocked_[id] = false;
      }
    }
  }

  std::vector<bool> run() {
    for (changed_ = true; changed_;) {
      changed_ = false;
      layouts_.clear();
      for (PrimitiveId id = 0; id < blocked_.size(); ++id) visit(id);
    }
    return blocked_;
  }

 private:
  void visit(PrimitiveId id) {
    const Primitive& primitive = graph_[id];
    layouts_.push_back(dense_layout(primitive.shape, blocked_[id] ? kChannelAxis : Layout::kPlain, lanes_));
    if (primitive.constant || primitive.inputs.empty()) return;
    const PrimitiveId input = primitive.inputs[0];
    if (const auto* view = primitive.as<View>()) {
      const auto layout = layout_of_view(layouts_[input], *view, primitive.shape);
      if (layout) layouts_[id] = *layout;
      if (!layout) unblock(input);
    } else if (primitive.is<Reshape>()) {
      unblock(input);
    } else if (const auto* product = primitive.as<Contraction>()) {
      unblock(primitive.inputs[1]);
      if (!whole_blocks(primitive, *product, id)) unblock(id);
      if (!whole_blocks(primitive, *product, input)) unblock(input);
    } else if (const auto* gather = primitive.as<Gather>()) {
      // Its kernel copies runs of memory, so both sides must be alike.
      unblock(primitive.inputs[1]);
      if (gather->axis == kChannelAxis || !blocked_[id] || !blocked_[input]) {
        unblock(id);
        unblock(input);
      }
    } else if (primitive.is<Scatter>()) {
      unblock(id);
      for (const PrimitiveId operand : primitive.inputs) unblock(operand);
    } else if (const auto* scan = primitive.as<Scan>(); scan != nullptr && scan->axis == kChannelAxis) {
      unblock(id);
      unblock(input);
    } else if (primitive.is<Concat>()) {
      for (const PrimitiveId part : primitive.inputs) {
        if (has_channels(graph_[part]) && graph_[part].shape[kChannelAxis] % lanes_ != 0) unblock(id);
      }
    }
  }

  bool whole_blocks(const Primitive& primitive, const Contraction& product, PrimitiveId tensor) const {
    return is_convolution(primitive) && graph_[tensor].shape[kChannelAxis] % (product.groups * lanes_) == 0;
  }

  void unblock(PrimitiveId id) {
    changed_ = changed_ || blocked_[stored_[id]];
    blocked_[stored_[id]] = false;
  }

  const PrimitiveGraph& graph_;
  int lanes_;
  std::vector<bool> blocked_;
  std::vector<PrimitiveId> stored_;  ///< the tensor behind each view
  std::vector<Layout> layouts_;
  bool changed_ = false;
};

}  // namespace

std::vector<bool> choose_blocked(const PrimitiveGraph& graph, int lanes) {
  return Blocking(graph, lanes).run();
}

}  // namespace swsim::compiler
