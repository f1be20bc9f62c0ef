#include "sim/compiler/dataflow/blocking.h"

#include <boost/pending/disjoint_sets.hpp>

#include "sim/compiler/dataflow/layout.h"

namespace swsim::compiler {
namespace {

bool is_convolution(const Primitive& primitive) {
  const auto* product = primitive.as<Contraction>();
  return product != nullptr && product->channel_axis == kChannelAxis && primitive.shape.size() > 2;
}

/// The gradient of a convolution's weights sums over the samples of two images.
bool is_correlation(const Primitive& primitive) {
  return primitive.is<Contraction>() && primitive.as<Contraction>()->channel_axis == 0 &&
         primitive.shape.size() > 2;
}

bool has_channels(const Primitive& primitive) {
  return !primitive.constant && primitive.shape.size() > 2;
}

bool keeps_channels(const PrimitiveGraph& graph, const Primitive& reshape) {
  const Shape& from = graph[reshape.inputs[0]].shape;
  return from.size() > 2 && std::equal(from.begin(), from.begin() + kChannelAxis + 1, reshape.shape.begin());
}

/// Tensors that a chain of operators connects to a convolution or a window without moving the channels.
std::vector<bool> find_images(const PrimitiveGraph& graph, bool through_reshapes) {
  const int count = static_cast<int>(graph.primitives.size());
  boost::disjoint_sets_with_storage<> sets(count);
  for (PrimitiveId id = 0; id < count; ++id) {
    const Primitive& primitive = graph[id];
    if (!has_channels(primitive)) continue;
    if (primitive.is<Reshape>() && !(through_reshapes && keeps_channels(graph, primitive))) continue;
    if (primitive.is<Contraction>() && !is_convolution(primitive)) continue;
    const auto* view = primitive.as<View>();
    if (view != nullptr && view->axes[kChannelAxis].input_axis != kChannelAxis) continue;
    for (const PrimitiveId input : primitive.inputs) {
      const bool same_rank = graph[input].shape.size() == primitive.shape.size();
      const bool alias = through_reshapes && (view != nullptr || primitive.is<Reshape>());
      if (has_channels(graph[input]) && (same_rank || alias)) sets.union_set(id, input);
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
  Blocking(const PrimitiveGraph& graph, int lanes, bool through_reshapes)
      : graph_(graph),
        lanes_(lanes),
        through_reshapes_(through_reshapes),
        blocked_(find_images(graph, through_reshapes)) {
    std::vector<bool> grouped(blocked_.size());
    for (PrimitiveId id = 0; id < blocked_.size(); ++id) {
      const Primitive& primitive = graph[id];
      const bool alias = primitive.is<View>() || primitive.is<Reshape>();
      stored_.push_back(alias && !primitive.constant ? stored_[primitive.inputs[0]] : id);
      // What follows a group norm stays plain if its groups would split blocks, so that the two can fuse.
      grouped[id] = through_reshapes && has_channels(primitive) &&
                    (primitive.is<Map>() ? grouped[primitive.inputs[0]] : joins_odd_groups(primitive));
      if (alias || grouped[id] || !has_channels(primitive) || lanes == 1 ||
          primitive.shape[kChannelAxis] % lanes != 0 ||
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
      const auto layout = layout_of_reshape(layouts_[input], graph_[input].shape, primitive.shape);
      const bool stays = layout && through_reshapes_ && primitive.shape.size() > 2;
      if (stays) layouts_[id] = *layout;
      if (!stays) unblock(input);
    } else if (is_correlation(primitive)) {
      keep_blocks_of_operands(id);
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

  /// Blocks may lie along the rows of the first operand and along the columns of the second.
  void keep_blocks_of_operands(PrimitiveId id) {
    const Primitive& primitive = graph_[id];
    const int rows = layouts_[primitive.inputs[0]].blocked;
    const int columns = layouts_[primitive.inputs[1]].blocked;
    if (rows != Layout::kPlain && (graph_[primitive.inputs[1]].shape[rows] > 1 ||
                                   std::get<Contraction>(primitive.kind).axes[rows] != WindowAxis{})) {
      unblock(primitive.inputs[0]);
    }
    if (columns > 0) unblock(primitive.inputs[1]);
    unblock(id);
  }

  bool joins_odd_groups(const Primitive& primitive) const {
    if (!primitive.is<Reshape>()) return false;
    const Shape& from = graph_[primitive.inputs[0]].shape;
    return from.size() > 2 && from[0] == primitive.shape[0] && from[1] * from[2] == primitive.shape[1] &&
           from[2] > 1 && from[2] % lanes_ != 0;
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
  bool through_reshapes_;
  std::vector<bool> blocked_;
  std::vector<PrimitiveId> stored_;  ///< the tensor behind each view
  std::vector<Layout> layouts_;
  bool changed_ = false;
};

}  // namespace

std::vector<bool> choose_blocked(const PrimitiveGraph& graph, int lanes, bool through_reshapes) {
  return Blocking(graph, lanes, through_reshapes).run();
}

}  // namespace swsim::compiler
