#include "sim/compiler/primitive/phases.h"

#include <algorithm>

namespace swsim::lowering {
namespace {

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

/// Forwards, tap t of position q reads q * stride + t * dilation - pad.
Phases shifted_phases(const WindowAxis& axis, std::int64_t size, std::int64_t shift) {
  const std::int64_t span = (axis.taps - 1) * axis.dilation;
  Phases phases{.forwards = axis, .shift = shift, .size = size};
  phases.positions = (size + shift + axis.stride - 1) / axis.stride;
  if (axis.stride == 1) {
    phases.window = {axis.taps, 1, axis.taps > 1 ? axis.dilation : 1, span - axis.pad};
    return phases;
  }
  const std::int64_t first = floor_quotient(shift - axis.pad, axis.stride);
  const std::int64_t last = floor_quotient(shift - axis.pad + span, axis.stride);
  phases.window = {.taps = last - first + 1, .pad = last};
  phases.before = shift - axis.pad - first * axis.stride;
  phases.count = first == last ? phases.before + span + 1 : axis.stride;
  return phases;
}

}  // namespace

std::vector<Phases> split_into_phases(const std::vector<WindowAxis>& axes, const Shape& shape) {
  std::vector<Phases> all;
  for (int i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const Phases plain = shifted_phases(axis, shape[i], 0);
    const Phases shifted =
        shifted_phases(axis, shape[i], (axis.pad % axis.stride + axis.stride) % axis.stride);
    // A shift costs a crop of the output, so it is taken only where it saves taps.
    all.push_back(shifted.window.taps < plain.window.taps ? shifted : plain);
  }
  return all;
}

Term weights_by_phase(Term weights, const std::vector<Phases>& phases) {
  const auto leading = static_cast<int>(weights.rank() - std::ssize(phases));
  Axes steps(leading, 1);
  Axes before(leading, 0);
  Shape padded(weights.shape().begin(), weights.shape().begin() + leading);
  Shape split = padded;
  for (const Phases& along : phases) {
    steps.push_back(along.forwards.stride > 1 ? along.forwards.dilation : 1);
    before.push_back(along.before);
    padded.push_back(along.window.taps * along.count);
    split.insert(split.end(), {along.window.taps, along.count});
  }
  weights = reshape(pad(spaced(weights, steps), before, padded, 0), split);
  for (int axis = leading; axis < split.size(); axis += 2)
    weights = slice(weights, axis, split[axis] - 1, split[axis], -1);
  return weights;
}

Term without_negative_pads(Term x, std::vector<WindowAxis>& axes) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t skipped = -axes[axis].pad;
    if (skipped <= 0) continue;
    axes[axis].pad = 0;
    Shape shape = x.shape();
    if (skipped >= shape[axis]) {
      shape[axis] = skipped + 1;
      x = pad(x, Axes(x.rank(), 0), shape, 0);
    }
    x = slice(x, axis, skipped, shape[axis] - skipped);
  }
  return x;
}

Term woven(Term y, const std::vector<Phases>& phases) {
  Shape computed;
  Shape whole;
  Shape merged;
  for (const Phases& along : phases) {
    // Axes of size 1 stay out, so that an image's channels remain its second axis.
    computed.push_back(along.positions);
    whole.push_back(along.positions);
    merged.push_back(along.positions * along.forwards.stride);
    if (along.forwards.stride == 1) continue;
    computed.push_back(along.count);
    whole.push_back(along.forwards.stride);
  }
  y = reshape(pad(reshape(y, computed), Axes(whole.size(), 0), whole, 0), merged);
  for (int axis = 0; axis < phases.size(); ++axis) y = slice(y, axis, phases[axis].shift, phases[axis].size);
  return y;
}

Term spaced(Term x, const Axes& steps) {
  std::vector<WindowAxis> axes;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    axes.push_back({.stride = x.shape()[axis] > 1 ? steps[axis] : 1});
    shape.push_back((x.shape()[axis] - 1) * steps[axis] + 1);
  }
  return woven(x, split_into_phases(axes, shape));
}

}  // namespace swsim::lowering
