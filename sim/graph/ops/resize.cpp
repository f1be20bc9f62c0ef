// Resize and its predecessor Upsample. The canonical node lists the input coordinate of each output index.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxResizedAxis = 1 << 16;

struct ResizedAxis {
  std::int64_t axis = 0;
  double input = 0;
  double scale = 1;
  double exact = 0;   ///< input * scale
  double output = 0;  ///< a whole number
};

std::string coordinates_key(std::int64_t axis) {
  return "coordinates." + std::to_string(axis);
}

double source_coordinate(const std::string& mode, const ResizedAxis& a, double i) {
  if (mode == "asymmetric") return i / a.scale;
  if (mode == "align_corners") return a.exact == 1 ? 0 : i * (a.input - 1) / (a.exact - 1);
  if (mode == "tf_half_pixel_for_nn") return (i + 0.5) / a.scale;
  if (mode == "pytorch_half_pixel" && a.output == 1) return 0;
  const double shift = mode == "half_pixel_symmetric" ? a.input / 2 * (1 - a.output / a.exact) : 0;
  return shift + (i + 0.5) / a.scale - 0.5;
}

double nearest_index(const std::string& mode, double coordinate) {
  // A scale such as 7 / 3 is inexact, which must not tip a coordinate that is a whole number or a tie.
  const double halves = std::round(2 * coordinate);
  if (std::abs(2 * coordinate - halves) < 1e-9) coordinate = halves / 2;
  if (mode == "floor") return std::floor(coordinate);
  if (mode == "ceil") return std::ceil(coordinate);
  return mode == "round_prefer_ceil" ? std::floor(coordinate + 0.5) : std::ceil(coordinate - 0.5);
}

std::vector<double> take_scales(Draft& d, int slot) {
  if (d.node.has("scales")) return d.node.reals("scales");
  if (d.node.has("height_scale") && d.node.has("width_scale")) {
    return {1, 1, d.node.real("height_scale"), d.node.real("width_scale")};
  }
  return d.has_input(slot) ? d.take_known(slot, "scales")->data : std::vector<double>{};
}

void keep_aspect_ratio(std::vector<ResizedAxis>& axes, const std::string& policy) {
  double scale = axes[0].scale;
  for (const ResizedAxis& a : axes)
    scale = policy == "not_larger" ? std::min(scale, a.scale) : std::max(scale, a.scale);
  for (ResizedAxis& a : axes)
    a = {a.axis, a.input, scale, a.input * scale, std::floor(a.input * scale + 0.5)};
}

std::vector<ResizedAxis> take_resized_axes(Draft& d, bool legacy) {
  const Ints axes =
      d.node.has("axes") ? d.axes(d.node.integers("axes"), d.rank(0)) : loops::sequence(0, d.rank(0));
  const std::vector<double> scales = take_scales(d, legacy ? 1 : 2);
  const Ints sizes = d.take_integers("sizes", 3).value_or(Ints{});
  if (scales.empty() == sizes.empty()) d.fail("it needs either 'scales' or 'sizes'");
  if (scales.size() + sizes.size() != axes.size()) {
    d.fail(fmt::format("'{}' needs {} entries", sizes.empty() ? "scales" : "sizes", axes.size()));
  }
  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto input = static_cast<double>(d.shape(0)[axes[i]]);
    if (sizes.empty()) {
      // Scales are FP32 in ONNX, and so is the product that gives the size: 10 * 0.7f is 7.
      const double exact = static_cast<float>(input * scales[i]);
      resized.push_back({axes[i], input, scales[i], exact, std::floor(exact)});
    } else {
      const auto size = static_cast<double>(sizes[i]);
      resized.push_back({axes[i], input, size / input, size, size});
    }
  }
  if (!legacy && !sizes.empty() && d.node.text("keep_aspect_ratio_policy") != "stretch") {
    keep_aspect_ratio(resized, d.node.text("keep_aspect_ratio_policy"));
  }
  return resized;
}

std::vector<double> axis_coordinates(const Draft& d, const ResizedAxis& a, bool legacy) {
  const std::string mapping = legacy ? "asymmetric" : d.node.text("coordinate_transformation_mode");
  const std::string rounding = !legacy ? d.node.text("nearest_mode") : a.scale < 1 ? "ceil" : "floor";
  const bool nearest = d.node.text("mode") == "nearest";
  std::vector<double> coordinates(static_cast<std::size_t>(a.output));
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    const double source = source_coordinate(mapping, a, static_cast<double>(i));
    coordinates[i] = std::clamp(nearest ? nearest_index(rounding, source) : source, 0.0, a.input - 1) + 0.0;
  }
  return coordinates;
}

void prepare_resize(Draft& d) {
  const bool legacy = d.node.op == "Upsample" || d.spec.opset < 11;
  Attributes canonical = {{"mode", std::string(d.node.text("mode") == "nearest" ? "nearest" : "linear")}};
  Shape y = d.shape(0);
  if (element_count(y) == 0) d.fail(d.describe(0) + " is empty");
  Ints changed;
  for (const ResizedAxis& a : take_resized_axes(d, legacy)) {
    if (a.scale == 1) continue;
    if (!(a.output >= 1 && a.output <= kMaxResizedAxis)) {
      d.fail(
          fmt::format("axis {} would get size {}; the range is 1 to {}", a.axis, a.output, kMaxResizedAxis));
    }
    y[a.axis] = static_cast<std::int64_t>(a.output);
    changed.push_back(a.axis);
    canonical[coordinates_key(a.axis)] = axis_coordinates(d, a, legacy);
  }
  std::sort(changed.begin(), changed.end());
  canonical["axes"] = changed;
  d.node.op = "Resize";
  d.node.attributes = std::move(canonical);
  d.node.inputs.resize(1);
  if (d.node.text("mode") == "linear") d.expect_floating();
  d.yield(y);
}

void evaluate_resize(const Evaluation& e) {
  Tensor y = e.x();
  for (const std::int64_t axis : e.node.integers("axes")) {
    const std::vector<double>& coordinates = e.node.reals(coordinates_key(axis));
    Ints below;
    Ints above;
    for (const double coordinate : coordinates) {
      below.push_back(static_cast<std::int64_t>(std::floor(coordinate)));
      above.push_back(static_cast<std::int64_t>(std::ceil(coordinate)));
    }
    const Tensor upper = loops::take(y, static_cast<int>(axis), above);
    y = loops::take(y, static_cast<int>(axis), below);
    const std::int64_t inner = loops::size_from(y.shape, axis + 1);
    for (std::int64_t i = 0; i < std::ssize(y.data); ++i) {
      const double coordinate = coordinates[i / inner % y.shape[axis]];
      const double share = coordinate - std::floor(coordinate);
      if (share != 0) y.data[i] = (1 - share) * y.data[i] + share * upper.data[i];
    }
  }
  e.y().data = std::move(y.data);
}

}  // namespace

void add_resize_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back(
      {"Resize",
       1,
       4,
       1,
       {choice("mode", {"nearest", "linear"}),
        choice("coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                                  "align_corners", "asymmetric", "tf_half_pixel_for_nn"}),
        choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
        choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}), only("antialias", 0),
        integers("axes"), reals("scales"), integers("sizes"), ignored("cubic_coeff_a"),
        ignored("exclude_outside"), ignored("extrapolation_value")},
       prepare_resize,
       evaluate_resize,
       needs_same_of_first});
  table.push_back({"Upsample",
                   1,
                   2,
                   1,
                   {choice("mode", {"nearest", "linear", "bilinear"}), reals("scales"), real("height_scale"),
                    real("width_scale")},
                   prepare_resize});
}

}  // namespace swsim
