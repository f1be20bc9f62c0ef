// Resize and its predecessor Upsample. The canonical node lists the input coordinate of each output index.
// A cubic or antialiased one also has each axis's `stretch`, by which its filter widens. Those that crop have
// `pads`, the outputs before and after the listed ones, which are `extrapolation_value`.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/graph/ops/expansion.h"
#include "sim/graph/ops/loops.h"

namespace swsim {
namespace {

constexpr std::int64_t kMaxResizedAxis = 1 << 16;

struct ResizedAxis {
  std::int64_t axis = 0;
  double input = 0;
  double scale = 1;
  double exact = 0;       ///< input * scale
  double output = 0;      ///< a whole number
  double crop_start = 0;  ///< as shares of the input
  double crop_end = 1;
};

std::string coordinates_key(std::int64_t axis) {
  return "coordinates." + std::to_string(axis);
}

std::string stretch_key(std::int64_t axis) {
  return "stretch." + std::to_string(axis);
}

double source_coordinate(const std::string& mode, const ResizedAxis& a, double i, bool nearest) {
  // ONNX Runtime and PyTorch divide in FP32, where 6 / 1.2 is 5, and that decides which element is nearest.
  const auto scaled = [&](double x) { return nearest ? static_cast<float>(x / a.scale) : x / a.scale; };
  if (mode == "tf_crop_and_resize") {
    const double share = a.output == 1 ? 0.5 : i / (a.output - 1);
    return (a.crop_start + share * (a.crop_end - a.crop_start)) * (a.input - 1);
  }
  if (mode == "asymmetric") return scaled(i);
  if (mode == "align_corners") return a.exact == 1 ? 0 : i * (a.input - 1) / (a.exact - 1);
  if (mode == "tf_half_pixel_for_nn") return scaled(i + 0.5);
  if (mode == "pytorch_half_pixel" && a.output == 1) return 0;
  const double shift = mode == "half_pixel_symmetric" ? a.input / 2 * (1 - a.output / a.exact) : 0;
  return shift + scaled(i + 0.5) - 0.5;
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

bool has_filter(const Node& node) {
  return node.text("mode") == "cubic" || (node.has("antialias") && node.integer("antialias") != 0);
}

void take_crop(Draft& d, std::vector<ResizedAxis>& axes) {
  if (!d.has_input(1)) d.fail("tf_crop_and_resize needs 'roi'");
  d.expect_shape(1, {2 * std::ssize(axes)});
  const auto roi = d.take_known(1, "region");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i].crop_start = roi->data[i];
    axes[i].crop_end = roi->data[axes.size() + i];
  }
}

/// Leaves out the outputs that a crop puts outside the input, and counts them in `pads`.
std::vector<double> axis_coordinates(const Draft& d, const ResizedAxis& a, bool legacy, Ints& pads) {
  const std::string mapping = legacy ? "asymmetric" : d.node.text("coordinate_transformation_mode");
  const std::string rounding = !legacy ? d.node.text("nearest_mode") : a.scale < 1 ? "ceil" : "floor";
  const bool nearest = d.node.text("mode") == "nearest";
  std::vector<double> coordinates;
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(a.output); ++i) {
    const double source = source_coordinate(mapping, a, static_cast<double>(i), nearest);
    if (mapping == "tf_crop_and_resize" && !(source >= 0 && source <= a.input - 1)) {
      ++pads[a.axis + (coordinates.empty() ? 0 : d.rank(0))];
    } else if (nearest || !has_filter(d.node)) {
      coordinates.push_back(std::clamp(nearest ? nearest_index(rounding, source) : source, 0.0, a.input - 1) +
                            0.0);
    } else {
      coordinates.push_back(source);
    }
  }
  if (coordinates.empty()) d.fail("not supported: a region that lies wholly outside the input");
  return coordinates;
}

/// ONNX Runtime truncates what it interpolates between quantised values.
void expand_integer_resize(const Expansion& x) {
  constexpr double kAboveRounding = 1 + 0x1p-20;
  NodeSpec real = x.draft.spec;
  real.inputs[0] = x.cast(real.inputs[0], "float");
  real.outputs = {x.draft.builder.fresh_name(x.draft.node.name + "/Resize")};
  x.define(0, x.cast(x.scaled(x.draft.builder.add(real)[0], kAboveRounding), "int"));
}

void prepare_resize(Draft& d) {
  const bool legacy = d.node.op == "Upsample" || d.spec.opset < 11;
  const std::string mode = d.node.text("mode") == "bilinear" ? "linear" : d.node.text("mode");
  if (mode == "linear" && d.type(0) == DataType::kInt) return expand_integer_resize(Expansion(d));
  const bool filters = mode != "nearest" && has_filter(d.node);
  Attributes canonical = {{"mode", mode}};
  Shape y = d.shape(0);
  if (element_count(y) == 0) d.fail(d.describe(0) + " is empty");
  std::vector<ResizedAxis> resized = take_resized_axes(d, legacy);
  if (!legacy && d.node.text("coordinate_transformation_mode") == "tf_crop_and_resize") take_crop(d, resized);
  Ints changed;
  Ints pads(2 * y.size());
  for (const ResizedAxis& a : resized) {
    if (a.scale == 1 && a.crop_start == 0 && a.crop_end == 1) continue;
    if (!(a.output >= 1 && a.output <= kMaxResizedAxis)) {
      d.fail(
          fmt::format("axis {} would get size {}; the range is 1 to {}", a.axis, a.output, kMaxResizedAxis));
    }
    y[a.axis] = static_cast<std::int64_t>(a.output);
    changed.push_back(a.axis);
    canonical[coordinates_key(a.axis)] = axis_coordinates(d, a, legacy, pads);
    if (!filters) continue;
    if (a.input > kMaxResizedAxis)
      d.fail(fmt::format("a filter takes an axis of at most {}", kMaxResizedAxis));
    canonical[stretch_key(a.axis)] = d.node.integer("antialias") != 0 ? std::max(1.0, 1 / a.scale) : 1.0;
    for (const char* key : {"cubic_coeff_a", "exclude_outside"}) canonical[key] = d.node.attributes.at(key);
  }
  if (std::ranges::count(pads, 0) != std::ssize(pads))
    canonical.insert({{"pads", pads}, {"extrapolation_value", d.node.real("extrapolation_value")}});
  std::sort(changed.begin(), changed.end());
  canonical["axes"] = changed;
  d.node.op = "Resize";
  d.node.attributes = std::move(canonical);
  d.node.inputs.resize(1);
  if (mode != "nearest") d.expect_floating();
  d.yield(y);
}

Tensor interpolated(const Tensor& x, int axis, const std::vector<double>& coordinates) {
  Ints below;
  Ints above;
  for (const double coordinate : coordinates) {
    below.push_back(static_cast<std::int64_t>(std::floor(coordinate)));
    above.push_back(static_cast<std::int64_t>(std::ceil(coordinate)));
  }
  const Tensor upper = loops::take(x, axis, above);
  Tensor y = loops::take(x, axis, below);
  const std::int64_t inner = loops::size_from(y.shape, axis + 1);
  for (std::int64_t i = 0; i < std::ssize(y.data); ++i) {
    const double coordinate = coordinates[i / inner % y.shape[axis]];
    const double share = coordinate - std::floor(coordinate);
    if (share != 0) y.data[i] = (1 - share) * y.data[i] + share * upper.data[i];
  }
  return y;
}

double filter_weight(const Node& node, double distance) {
  return node.text("mode") == "linear" ? std::max(0.0, 1 - distance)
                                       : loops::cubic_weight(node.real("cubic_coeff_a"), distance);
}

/// The edges repeat, unless `exclude_outside` is set.
Tensor filtered(const Node& node, const Tensor& x, int axis) {
  const std::vector<double>& coordinates = node.reals(coordinates_key(axis));
  const double stretch = node.real(stretch_key(axis));
  const std::int64_t size = x.shape[axis];
  const std::int64_t inner = loops::size_from(x.shape, axis + 1);
  const auto reach = static_cast<std::int64_t>(2 * stretch) + 2;
  Tensor y = loops::take(x, axis, Ints(coordinates.size(), -1));
  for (std::int64_t i = 0; i < std::ssize(coordinates); ++i) {
    std::map<std::int64_t, double> weights;
    double total = 0;
    for (const std::int64_t at :
         loops::sequence(std::lround(coordinates[i]) - reach, std::lround(coordinates[i]) + reach)) {
      const std::int64_t inside = std::clamp<std::int64_t>(at, 0, size - 1);
      const double weight = filter_weight(node, std::abs(static_cast<double>(at) - coordinates[i]) / stretch);
      if (weight == 0 || (inside != at && node.integer("exclude_outside") != 0)) continue;
      weights[inside] += weight;
      total += weight;
    }
    for (std::int64_t outer = 0; outer < loops::size_of_axes(x.shape, 0, axis); ++outer) {
      double* to = &y.data[(outer * y.shape[axis] + i) * inner];
      for (const auto& [at, weight] : weights) {
        for (std::int64_t j = 0; j < inner; ++j)
          to[j] += weight / total * x.data[(outer * size + at) * inner + j];
      }
    }
  }
  return y;
}

void evaluate_resize(const Evaluation& e) {
  Tensor y = e.x();
  for (const std::int64_t axis : e.node.integers("axes")) {
    const auto along = static_cast<int>(axis);
    y = e.node.has(stretch_key(axis)) ? filtered(e.node, y, along)
                                      : interpolated(y, along, e.node.reals(coordinates_key(axis)));
  }
  for (int axis = 0; e.node.has("pads") && axis < std::ssize(y.shape); ++axis) {
    const std::int64_t before = e.node.integers("pads")[axis];
    Ints indices = loops::sequence(-before, y.shape[axis]);
    indices.resize(e.y().shape[axis], -1);
    y = loops::take(y, axis, indices, e.node.real("extrapolation_value"));
  }
  e.y().data = std::move(y.data);
}

}  // namespace

void add_resize_operators(OperatorTable& table) {
  using namespace rule;
  table.push_back({"Resize",
                   1,
                   4,
                   1,
                   {choice("mode", {"nearest", "linear", "cubic"}),
                    choice("coordinate_transformation_mode",
                           {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                            "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}),
                    choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
                    choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
                    flag("antialias"), integers("axes"), reals("scales"), integers("sizes"),
                    real("cubic_coeff_a", -0.75), flag("exclude_outside"), real("extrapolation_value", 0)},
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
