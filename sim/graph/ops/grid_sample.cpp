// GridSample: an image's values at coordinates that are data.
#include <algorithm>
#include <cmath>

#include "sim/graph/ops/loops.h"
#include "sim/graph/reference.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

void prepare_grid_sample(Draft& d) {
  d.expect_floating();
  d.expect_rank(0, 3, 5);
  d.expect_rank(1, d.rank(0), d.rank(0));
  if (element_count(d.shape(0)) == 0) d.fail(d.describe(0) + " is empty");
  Shape y = d.shape(1);
  y.front() = d.shape(0)[0];
  y.back() = d.rank(0) - 2;
  d.expect_shape(1, y);
  y.pop_back();
  y.insert(y.begin() + 1, d.shape(0)[1]);
  if (d.node.text("mode").starts_with("bi")) d.set("mode", d.node.text("mode").substr(2));
  d.yield(y);
}

/// Pairs of a position and its weight.
using GridTaps = std::vector<std::pair<std::int64_t, double>>;

GridTaps grid_taps(const Node& node, Tensor coordinate, std::int64_t size) {
  constexpr double kFarOutside = 1e15;
  const bool corners = node.integer("align_corners") != 0;
  const auto last = static_cast<double>(size - 1);
  double& at = coordinate.data[0];
  at = at * (corners ? last : last + 1) / 2 + last / 2;
  settle_to_type(coordinate);
  at = std::abs(at) < kFarOutside ? at : std::copysign(kFarOutside, at);
  const std::string& mode = node.text("mode");
  const std::string& padding = node.text("padding_mode");
  const std::int64_t nearest = std::llrint(at);
  GridTaps taps;
  for (const std::int64_t tap : loops::sequence(nearest - 2, nearest + 3)) {
    const double distance = std::abs(static_cast<double>(tap) - at);
    const double weight = mode == "nearest"  ? tap == nearest
                          : mode == "linear" ? std::max(0.0, 1 - distance)
                                             : loops::cubic_weight(-0.75, distance);
    std::int64_t position = tap;
    if (padding == "reflection") {
      const std::int64_t period = std::max<std::int64_t>(1, 2 * (corners ? size - 1 : size));
      position = (tap % period + period) % period;
      position = std::min(position, period - position - (corners ? 0 : 1));
    }
    const std::int64_t inside = std::clamp<std::int64_t>(position, 0, size - 1);
    if (weight != 0 && (inside == position || padding == "border")) taps.emplace_back(inside, weight);
  }
  return taps;
}

void evaluate_grid_sample(const Evaluation& e) {
  const Tensor& x = e.x();
  const Tensor& grid = *e.in[1];
  const std::int64_t axes = grid.shape.back();
  const std::int64_t points = loops::size_from(e.y().shape, 2);
  for (std::int64_t point = 0; point < x.shape[0] * points; ++point) {
    GridTaps taps = {{0, 1}};
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      // The grid lists the last axis first.
      const Tensor coordinate{grid.type, {}, {grid.data[(point + 1) * axes - 1 - axis]}};
      GridTaps finer;
      for (const auto& [position, weight] : grid_taps(e.node, coordinate, x.shape[axis + 2])) {
        for (const auto& outer : taps)
          finer.emplace_back(outer.first * x.shape[axis + 2] + position, outer.second * weight);
      }
      taps = finer;
    }
    for (std::int64_t channel = 0; channel < x.shape[1]; ++channel) {
      const std::int64_t plane = point / points * x.shape[1] + channel;
      for (const auto& [position, weight] : taps)
        e.y().data[plane * points + point % points] +=
            weight * x.data[plane * loops::size_from(x.shape, 2) + position];
    }
  }
}

}  // namespace

void add_grid_sample_operator(OperatorTable& table) {
  using namespace rule;
  const std::vector<AttributeRule> rules = {
      flag("align_corners"), choice("mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"}),
      choice("padding_mode", {"zeros", "border", "reflection"})};
  table.push_back(
      {"GridSample", 2, 2, 1, rules, prepare_grid_sample, evaluate_grid_sample, needs_same_of_first});
}

}  // namespace swsim
