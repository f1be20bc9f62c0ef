#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

Term pool(const Call& call, Combine combine, double outside) {
  const Term x = call[0];
  const std::vector<WindowAxis> axes = spatial_window(call.node);
  Axes whole;
  for (int axis = 2; axis < x.rank(); ++axis) {
    const WindowAxis& along = axes[axis];
    const bool covers = along.dilation == 1 && along.taps - along.pad >= x.shape()[axis];
    if (call.shape()[axis] == 1 && covers && along.pad < along.taps) whole.push_back(axis);
  }
  if (whole.size() == x.rank() - 2) return reduce(combine, x, whole);
  if (!is_too_wide(x.draft(), axes)) return window(x, {combine, axes, outside}, call.shape());
  Term y = x;
  for (int axis = x.rank() - 1; axis >= 2; --axis) {
    Window along{combine, std::vector<WindowAxis>(x.rank()), outside};
    along.axes[axis] = axes[axis];
    Shape shape = y.shape();
    shape[axis] = call.shape()[axis];
    y = window(y, std::move(along), shape);
  }
  return y;
}

/// For each output along an axis, its taps in [low, high).
Axes count_taps(const WindowAxis& axis, std::int64_t outputs, std::int64_t low, std::int64_t high) {
  Axes counts(outputs);
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t first = output * axis.stride - axis.pad;
    const auto taps_below = [&](std::int64_t limit) {
      return std::clamp<std::int64_t>((limit - first + axis.dilation - 1) / axis.dilation, 0, axis.taps);
    };
    counts[output] = taps_below(high) - taps_below(low);
  }
  return counts;
}

Term average_pool(const Call& call) {
  const Term x = call[0];
  const int spatial = x.rank() - 2;
  const std::vector<WindowAxis> axes = spatial_window(call.node);
  const Axes& pads = call.node.integers("pads");
  const bool with_pads = call.node.integer("count_include_pad") != 0;
  std::vector<Axes> counts;
  Shape shape{1, 1};
  for (int i = 0; i < spatial; ++i) {
    Axes along = count_taps(axes[i + 2], call.shape()[i + 2], with_pads ? -pads[i] : 0,
                            x.shape()[i + 2] + (with_pads ? pads[spatial + i] : 0));
    if (std::count(along.begin(), along.end(), along[0]) == std::ssize(along)) along.resize(1);
    shape.push_back(static_cast<std::int64_t>(along.size()));
    counts.push_back(std::move(along));
  }
  const auto reciprocals = [counts] {
    std::vector<double> outer{1};
    for (const Axes& along : counts) {
      std::vector<double> inner;
      for (const double factor : outer) {
        for (const std::int64_t count : along) inner.push_back(factor / static_cast<double>(count));
      }
      outer = std::move(inner);
    }
    return outer;
  };
  const Term sum = pool(call, Combine::kSum, 0);
  if (element_count(shape) == 1) return sum * reciprocals()[0];
  return sum * table(x.draft(), shape, x.draft().type, reciprocals);
}

Term local_response(const Call& call) {
  const Term x = call[0];
  const std::int64_t size = call.node.integer("size");
  const double alpha = call.node.real("alpha");
  const double beta = call.node.real("beta");
  const double bias = call.node.real("bias");
  std::vector<WindowAxis> axes(x.rank());
  axes[1] = {.taps = size, .pad = (size - 1) / 2};
  const Term base = window(x * x, {.axes = axes}, x.shape()) * (alpha / static_cast<double>(size)) + bias;
  const bool positive = bias > 0 && alpha >= 0;
  return x * (positive ? exp(log(base) * -beta) : map(MapOp::kPow, {base, -beta}));
}

}  // namespace

std::vector<WindowAxis> spatial_window(const Node& node) {
  std::vector<WindowAxis> axes(2);
  const Axes& taps = node.integers("kernel_shape");
  for (int i = 0; i < taps.size(); ++i) {
    axes.push_back(
        {taps[i], node.integers("strides")[i], node.integers("dilations")[i], node.integers("pads")[i]});
  }
  return axes;
}

Rules pooling_rules() {
  return {{"AveragePool", average_pool},
          {"LRN", local_response},
          {"MaxPool", [](const Call& call) { return pool(call, Combine::kMax, -HUGE_VAL); }}};
}

}  // namespace swsim::lowering
