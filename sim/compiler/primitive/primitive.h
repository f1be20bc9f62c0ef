// The few kinds of work that every operator lowers to. Fusion rules speak of these kinds only.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "sim/graph/arithmetic.h"
#include "sim/graph/graph.h"

namespace swsim {

using PrimitiveId = int;

/// A matrix whose elements depend only on column minus row, as causal and sliding-window masks do. An element
/// is `values[n]` if that difference is above n of the `limits`.
struct Band {
  std::vector<std::int64_t> limits;
  std::vector<double> values;
};

/// A graph input or constant, or a table that lowering made (then `value` is kAbsent).
struct Source {
  ValueId value = kAbsent;
  std::function<Tensor()> table;
  std::optional<Band> band;  ///< of its last two axes, if it is one and repeats along the others
  bool packable = true;      ///< the host may lay it out for its reader, which in a training step it may not
};

/// One number known at compile time, in every element. Its shape is all ones.
struct Scalar {
  double value = 0;
};

/// Element-wise. Inputs have the output's rank, and an input axis of size 1 is broadcast.
struct Map {
  MapOp op = MapOp::kCopy;
};

/// Transposes, slices, broadcasts, and adds or drops axes. The input's index starts at `start`, and
/// each output axis moves one input axis by `step`, which may be negative.
struct View {
  static constexpr int kNone = -1;
  struct Axis {
    int input_axis = kNone;  ///< kNone: a new or broadcast axis. No input axis appears twice
    std::int64_t step = 1;
  };
  std::vector<Axis> axes;  ///< one for each output axis
  Shape start;             ///< one for each input axis
};

/// The view that changes nothing.
View identity_view(std::size_t rank);

/// The same elements in the same row-major order.
struct Reshape {};

/// Combines along every axis that has size 1 in the output, which has the input's rank.
struct Reduce {
  Combine combine = Combine::kSum;
};

/// Inclusive running combination along one axis.
struct Scan {
  Combine combine = Combine::kSum;
  int axis = 0;
};

/// Output index o reads input index o * stride + t * dilation - pad, for each tap t.
struct WindowAxis {
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad = 0;  ///< before, at least 0; the padding after follows from the output's size

  bool operator==(const WindowAxis&) const = default;
};

/// Pooling, depthwise convolution and constant padding: y[o] = combine over t of x[window(o, t)] * w[o, t].
/// The optional second input w has twice the rank: the output's axes, each whole or 1, then the taps.
struct Window {
  Combine combine = Combine::kSum;
  std::vector<WindowAxis> axes;  ///< one for each axis
  double outside = 0;            ///< what x reads as beyond its edges
  bool sparse = false;           ///< a weight of zero leaves its tap out, even if x is not finite there
  /// Nothing is combined. Each axis with taps is followed by one along which y has them, and x size 1.
  bool unfolds = false;
};

/// Convolutions and matrix products: y[o] = sum over t of x[window(o, t)] * w[o, t], with x zero outside.
/// Along `channel_axis` y has the output channels, and t runs over the input channels of o's group.
/// Shapes are as for Window, and x may broadcast along an axis that has no window.
/// So [B, M, K] x [B, K, N] has channel_axis 2 and w of shape [B, 1, N, 1, 1, K].
struct Contraction {
  int channel_axis = 0;
  std::vector<WindowAxis> axes;  ///< one for each axis; the default at `channel_axis`
  std::int64_t groups = 1;
};

/// Joins its inputs along an axis.
struct Concat {
  int axis = 0;
};

/// Picks slices of the first input along an axis. The second input is a list (rank 1) of indices,
/// where a negative one counts from the end.
struct Gather {
  int axis = 0;
};

/// The first input, [outer, size, inner], with rows replaced by or combined with those of the third,
/// [outer, count, inner], in order. The second, [outer, count], has their indices, as for Gather.
struct Scatter {
  static constexpr int kAxis = 1;
  std::optional<Combine> combine;
};

/// A recurrence's state as each step along axis 0 finds it. The input is what the first step finds.
struct State {};

/// Closes a recurrence. Its inputs are pairs of a State and of what each step makes of it. Its own value is
/// the second input's.
struct Recurrence {
  bool backwards = false;
};

struct Primitive {
  std::variant<Source, Scalar, Map, View, Reshape, Reduce, Scan, Window, Contraction, Concat, Gather, Scatter,
               State, Recurrence>
      kind;
  std::vector<PrimitiveId> inputs;  ///< all earlier than this one
  Shape shape;                      ///< no axis is empty
  DataType type = DataType::kF32;
  /// Depends on no graph input, so the host computes it, untimed and only in a run that moves data.
  bool constant = false;
  int node = -1;  ///< the graph node that it came from; -1 for a graph input or constant
  /// It is an operator's FP32 result, and is rounded even in a register. Until then an operator may keep
  /// FP64.
  bool rounds = false;

  template <class Kind>
  const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  template <class Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  /// Whether its second input holds indices into its first. Such a primitive is a launch of its own.
  bool is_indexed() const { return is<Gather>() || is<Scatter>(); }
  int indexed_axis() const { return is<Gather>() ? as<Gather>()->axis : Scatter::kAxis; }
};

struct PrimitiveGraph {
  std::vector<Primitive> primitives;
  /// For each graph value, the primitive that holds it, in the value's shape; -1 if it is empty, unused or
  /// folded away. Several values may share one primitive.
  std::vector<PrimitiveId> of_value;
  /// Pairs of a node that was folded into constants and the node whose constants they are.
  std::vector<std::pair<int, int>> folded;
  bool recomputes = false;  ///< some gradient computes a forward value again

  const Primitive& operator[](PrimitiveId id) const { return primitives[id]; }
};

struct LoweringOptions {
  /// Fold a per-channel constant scale and shift that follow a contraction or a weighted window into its
  /// constant weights and bias. This is fusion, so the `none` level leaves it off.
  bool fold_scales = false;
  std::vector<ValueId> cuts;  ///< never fold across these
  /// The most input elements that one output of a scan or a window should span; 0 for no limit. Past it a
  /// scan takes two levels, a pool goes axis by axis, and a depthwise convolution is a contraction.
  std::int64_t widest_reach = 0;
  /// Recurrent nodes to write as one Recurrence, rather than step by step.
  std::set<int> rolled;
  /// Whether Resize and Pad may be windows. Otherwise they are gathers.
  bool sparse_windows = true;
  /// In a training step, gradients compute a forward value again if a few maps give it from one tensor.
  bool recomputes = false;
  int core_groups = 1;  ///< that may each sum a part of a weight's gradient
};

/// Whether a node can be among `LoweringOptions::rolled`.
bool can_roll(const Graph& graph, const Node& node);

/// Whether a Conv asks for Winograd's algorithm.
bool pins_winograd(const Node& node);

/// The most input elements that one output of any scan or window spans.
std::int64_t widest_reach(const PrimitiveGraph& graph);

/// Lowers every node. Primitives that no graph output needs are left out.
PrimitiveGraph lower(const Graph& graph, const LoweringOptions& options);

/// Computes a primitive on the host from the graph's inputs and constants.
std::shared_ptr<const Tensor> evaluate(const PrimitiveGraph& graph, PrimitiveId id,
                                       const ValueSource& values);

}  // namespace swsim
