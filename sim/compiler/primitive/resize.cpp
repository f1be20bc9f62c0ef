// Resize, as windows where they are narrow enough or else by a gather for each axis; and GridSample.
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

/// How often each element is repeated along an axis, or 0 if more than that happens.
std::int64_t repeats_of(const Node& node, std::int64_t axis, std::int64_t size) {
  const std::vector<double>& coordinates = node.reals("coordinates." + std::to_string(axis));
  const std::int64_t times = std::ssize(coordinates) / size;
  if (node.has("stretch." + std::to_string(axis)) || std::ssize(coordinates) != times * size) return 0;
  for (std::int64_t i = 0; i < coordinates.size(); ++i) {
    const std::int64_t repeated = i / times;
    if (coordinates[i] != static_cast<double>(repeated)) return 0;
  }
  return times;
}

/// Each output has as many taps as the others.
Resampling taps_of(const Node& node, int axis, std::int64_t size) {
  const std::string stretched = "stretch." + std::to_string(axis);
  Resampling result{axis};
  for (const double coordinate : node.reals("coordinates." + std::to_string(axis))) {
    const auto below = static_cast<std::int64_t>(std::floor(coordinate));
    auto& taps = result.outputs.emplace_back();
    if (!node.has(stretched)) {
      taps = {{below, 1 - (coordinate - below)}, {std::min(below + 1, size - 1), coordinate - below}};
      continue;
    }
    const double stretch = node.real(stretched);
    const bool cubic = node.text("mode") == "cubic";
    const auto half = static_cast<std::int64_t>(std::ceil((cubic ? 2 : 1) * stretch));
    double sum = 0;
    for (std::int64_t index = below + 1 - half; index <= below + half; ++index) {
      taps.push_back({std::clamp<std::int64_t>(index, 0, size - 1), 0});
      if (taps.back().index != index && node.integer("exclude_outside") != 0) continue;
      sum += taps.back().weight =
          tap_weight(cubic, node.real("cubic_coeff_a"), std::abs(index - coordinate) / stretch);
    }
    for (Resampling::Tap& tap : taps) tap.weight /= sum;
  }
  return result;
}

/// One gather fetches every tap of every output, and their weighted sum follows.
Term filter(Term x, const Resampling& along) {
  const int axis = along.axis;
  Axes indices;
  std::vector<double> weights;
  for (std::size_t tap = 0; tap < along.outputs[0].size(); ++tap) {
    for (const auto& taps : along.outputs) {
      indices.push_back(taps[tap].index);
      weights.push_back(taps[tap].weight);
    }
  }
  Shape result = x.shape();
  result[axis] = std::ssize(along.outputs);
  Shape taps = result;
  taps.insert(taps.begin() + axis, std::ssize(along.outputs[0]));
  Shape weight_shape(taps.size(), 1);
  std::copy_n(taps.begin() + axis, 2, weight_shape.begin() + axis);
  const Term weight = table(x.draft(), weight_shape, x.draft().type, [weights] { return weights; });
  return reshape(reduce(Combine::kSum, reshape(take(x, axis, indices), taps) * weight, {axis}), result);
}

std::optional<Term> resize_by_windows(const Call& call) {
  std::vector<Resampling> axes;
  bool only_repeats = true;
  for (const std::int64_t axis : call.node.integers("axes")) {
    const std::int64_t size = call[0].shape()[axis];
    axes.insert(axes.begin(), taps_of(call.node, static_cast<int>(axis), size));
    only_repeats = only_repeats && repeats_of(call.node, axis, size) > 0;
  }
  return only_repeats ? std::nullopt : resample_by_windows(call[0], axes);
}

Term resize_by_gathers(const Call& call) {
  Term x = call[0];
  Axes repeats(x.rank(), 1);
  const Axes& axes = call.node.integers("axes");
  // The innermost axis is the dearest to gather along, so it goes first, before the others have grown.
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::int64_t size = x.shape()[*axis];
    if (const std::int64_t times = repeats_of(call.node, *axis, size); times > 0) {
      repeats[*axis] = times;
    } else if (call.node.has("stretch." + std::to_string(*axis))) {
      x = filter(x, taps_of(call.node, static_cast<int>(*axis), size));
    } else {
      x = resample(x, static_cast<int>(*axis), call.node.reals("coordinates." + std::to_string(*axis)));
    }
  }
  return repeat(x, repeats, true);
}

Term resize(const Call& call) {
  const std::optional<Term> windowed = resize_by_windows(call);
  const Term x = windowed ? *windowed : resize_by_gathers(call);
  if (!call.node.has("pads")) return x;
  const Axes& pads = call.node.integers("pads");
  return pad(x, Axes(pads.begin(), pads.begin() + x.rank()), call.shape(),
             call.node.real("extrapolation_value"));
}

/// Where the taps of one axis of GridSample lie, inside the image, and their weights.
struct Samples {
  Term positions;
  Term weights;
};

/// The taps lie along `tap_axis`, where `coordinate` has size 1.
Samples samples_along(const Node& node, Term coordinate, std::int64_t size, int tap_axis) {
  const bool corners = node.integer("align_corners") != 0;
  const auto last = static_cast<double>(size - 1);
  const double span = corners ? last : last + 1;
  const Term at = rounded(map(MapOp::kAdd, {coordinate * (span / 2), last / 2}));
  const bool cubic = node.text("mode") == "cubic";
  Term tap = nearest_whole(at);
  Term weights = 1.0;
  if (node.text("mode") != "nearest") {
    tap = floor(at) + list_along(at.draft(), at.rank(), tap_axis, cubic ? Axes{-1, 0, 1, 2} : Axes{0, 1});
    const Term d = abs(tap - at);
    weights =
        cubic ? (d - 1.0) * select(less(d, 1.0), (d * 1.25 - 1.0) * d - 1.0, (d - 2.0) * (d - 2.0) * -0.75)
              : 1.0 - d;
  }
  if (node.text("padding_mode") == "reflection" && size > 1) {
    const double shift = corners ? 0 : 0.5;
    const Term period = floor((tap + 0.5) / (2 * span));
    tap = span - shift - abs(tap + (shift - span) - period * (2 * span));
  }
  const Term inside = min(relu(tap), last);
  return {inside, node.text("padding_mode") == "zeros" ? select(equal(inside, tap), weights, 0.0) : weights};
}

/// With the channels last, one gather fetches a run of them for every tap of every point.
Term grid_sample(const Call& call) {
  const Shape& image = call[0].shape();
  const int axes = call[0].rank() - 2;
  const std::int64_t pixels = element_count(image) / image[0] / image[1];
  const std::int64_t points = element_count(call.shape()) / image[0] / image[1];
  const int rank = axes + 3;  // images, points, the taps of each axis, channels
  Shape grid_shape(rank, 1);
  grid_shape[0] = image[0];
  grid_shape[1] = points;
  grid_shape.back() = axes;
  const Term grid = reshape(call[1], grid_shape);
  Term rows = positions_along(grid.draft(), rank, 0, image[0]);
  Term weights = emit(grid.draft(), Scalar{1}, {}, {}, call.floating_type());
  Axes taps;
  for (int axis = 0; axis < axes; ++axis) {
    taps.push_back(axis + 2);
    const Samples along =
        samples_along(call.node, slice(grid, rank - 1, axes - 1 - axis, 1), image[axis + 2], axis + 2);
    const Term scaled = map(MapOp::kMul, {rows, static_cast<double>(image[axis + 2])}, DataType::kInt);
    rows = map(MapOp::kAdd, {scaled, along.positions}, DataType::kInt);
    weights = weights * along.weights;
  }
  Shape fetched = rows.shape();
  fetched.back() = image[1];
  const Term x = reshape(transpose(reshape(call[0], {image[0], image[1], pixels}), {0, 2, 1}),
                         {image[0] * pixels, image[1]});
  return transpose(reduce(Combine::kSum, reshape(gather_along(x, 0, rows), fetched) * weights, taps),
                   {0, rank - 1, 1});
}

}  // namespace

Rules resize_rules() {
  return {{"GridSample", grid_sample}, {"Resize", resize}};
}

}  // namespace swsim::lowering
