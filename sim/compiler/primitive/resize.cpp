// Resize, one axis after another.
#include <algorithm>
#include <cmath>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

Term resample(Term x, int axis, const std::vector<double>& coordinates) {
  Axes below;
  Axes above;
  std::vector<double> fractions;
  for (const double coordinate : coordinates) {
    below.push_back(static_cast<std::int64_t>(coordinate));
    above.push_back(std::min(below.back() + 1, x.shape()[axis] - 1));
    fractions.push_back(coordinate - std::floor(coordinate));
  }
  if (std::ranges::count(fractions, 0.0) == std::ssize(fractions)) return take(x, axis, below);
  Shape shape(x.rank(), 1);
  shape[axis] = static_cast<std::int64_t>(fractions.size());
  const Term fraction = table(x.draft(), shape, x.draft().type, [fractions] { return fractions; });
  // A gather is a launch, so one fetches both neighbours.
  below.insert(below.end(), above.begin(), above.end());
  const Term both = take(x, axis, below);
  const std::int64_t count = shape[axis];
  return slice(both, axis, 0, count) * (1.0 - fraction) + slice(both, axis, count, count) * fraction;
}

/// `distance` is in input elements, or in the wider steps of an antialiasing filter.
double tap_weight(bool cubic, double a, double distance) {
  if (distance >= (cubic ? 2 : 1)) return 0;
  if (!cubic) return 1 - distance;
  return distance < 1 ? (distance - 1) * (((a + 2) * distance - 1) * distance - 1)
                      : a * (distance - 1) * (distance - 2) * (distance - 2);
}

/// One gather fetches every tap of every output, and their weighted sum follows.
Term filter(Term x, int axis, const Node& node) {
  const std::vector<double>& coordinates = node.reals("coordinates." + std::to_string(axis));
  const double stretch = node.real("stretch." + std::to_string(axis));
  const bool cubic = node.text("mode") == "cubic";
  const auto half = static_cast<std::int64_t>(std::ceil((cubic ? 2 : 1) * stretch));
  const std::int64_t count = std::ssize(coordinates);
  Axes indices(2 * half * count);
  std::vector<double> weights(indices.size());
  for (std::int64_t output = 0; output < count; ++output) {
    double sum = 0;
    for (std::int64_t at = output; at < indices.size(); at += count) {
      const std::int64_t index =
          static_cast<std::int64_t>(std::floor(coordinates[output])) + 1 - half + at / count;
      indices[at] = std::clamp<std::int64_t>(index, 0, x.shape()[axis] - 1);
      if (indices[at] != index && node.integer("exclude_outside") != 0) continue;
      sum += weights[at] =
          tap_weight(cubic, node.real("cubic_coeff_a"), std::abs(index - coordinates[output]) / stretch);
    }
    for (std::int64_t at = output; at < indices.size(); at += count) weights[at] /= sum;
  }
  Shape result = x.shape();
  result[axis] = count;
  Shape taps = result;
  taps.insert(taps.begin() + axis, 2 * half);
  Shape weight_shape(taps.size(), 1);
  std::copy_n(taps.begin() + axis, 2, weight_shape.begin() + axis);
  const Term weight = table(x.draft(), weight_shape, x.draft().type, [weights] { return weights; });
  return reshape(reduce(Combine::kSum, reshape(take(x, axis, indices), taps) * weight, {axis}), result);
}

Term resize(const Call& call) {
  Term x = call[0];
  Axes repeats(x.rank(), 1);
  const Axes& axes = call.node.integers("axes");
  // The innermost axis is the dearest to gather along, so it goes first, before the others have grown.
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::vector<double>& coordinates = call.node.reals("coordinates." + std::to_string(*axis));
    const std::int64_t times = std::ssize(coordinates) / x.shape()[*axis];
    bool repeats_each = std::ssize(coordinates) == times * x.shape()[*axis];
    for (std::int64_t i = 0; repeats_each && i < coordinates.size(); ++i) {
      const std::int64_t repeated = i / times;
      repeats_each = coordinates[i] == static_cast<double>(repeated);
    }
    if (call.node.has("stretch." + std::to_string(*axis))) {
      x = filter(x, static_cast<int>(*axis), call.node);
    } else if (repeats_each) {
      repeats[*axis] = times;
    } else {
      x = resample(x, static_cast<int>(*axis), coordinates);
    }
  }
  x = repeat(x, repeats, true);
  if (!call.node.has("pads")) return x;
  const Axes& pads = call.node.integers("pads");
  return pad(x, Axes(pads.begin(), pads.begin() + x.rank()), call.shape(),
             call.node.real("extrapolation_value"));
}

}  // namespace

Rules resize_rules() {
  return {{"Resize", resize}};
}

}  // namespace swsim::lowering
