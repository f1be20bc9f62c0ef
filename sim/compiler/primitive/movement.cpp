// Operators that move data, and Resize.
#include <algorithm>
#include <cmath>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

Term strided_slice(const Call& call) {
  View how{{}, call.node.integers("starts")};
  for (const std::int64_t step : call.node.integers("steps")) {
    how.axes.push_back({static_cast<int>(how.axes.size()), step});
  }
  return view(call[0], std::move(how), call.shape());
}

Term split(const Call& call) {
  const int axis = static_cast<int>(call.node.integer("axis"));
  const Axes& sizes = call.node.integers("split");
  std::int64_t start = sizes[0];
  for (int output = 1; output < sizes.size(); start += sizes[output++]) {
    if (call.wants(output)) call.define(output, slice(call[0], axis, start, sizes[output]));
  }
  return call.wants(0) ? slice(call[0], axis, 0, sizes[0]) : 0.0;
}

Term gather(const Call& call) {
  const Term x = call[0];
  const int axis = static_cast<int>(call.node.integer("axis"));
  const std::int64_t size = x.shape()[axis];
  if (const auto index = call[1].number(); index && *index >= -size && *index < size) {
    return slice(x, axis, (static_cast<std::int64_t>(*index) + size) % size, 1);
  }
  Shape shape = x.shape();
  shape[axis] = element_count(call[1].shape());
  return emit(x.draft(), Gather{axis}, {x, reshape(call[1], {shape[axis]})}, shape, x.primitive().type);
}

Term constant_pad(Term x, const Axes& before, const Shape& shape, Term value) {
  if (const auto number = value.number()) return pad(x, before, shape, *number);
  Shape inner = x.shape();
  Shape outer = shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (inner[axis] == outer[axis]) inner[axis] = outer[axis] = 1;
  }
  const Term ones = table(x.draft(), inner, DataType::kBool,
                          [inner] { return std::vector<double>(element_count(inner), 1); });
  return select(pad(ones, before, outer, 0), pad(x, before, shape, 0), reshape(value, {}));
}

Term padded(const Call& call) {
  Term x = call[0];
  const std::string& mode = call.node.text("mode");
  const Axes& pads = call.node.integers("pads");
  if (mode == "constant")
    return constant_pad(x, Axes(pads.begin(), pads.begin() + x.rank()), call.shape(), call[1]);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const std::int64_t last = x.shape()[axis] - 1;
    if (call.shape()[axis] == last + 1) continue;
    Axes indices(call.shape()[axis]);
    for (std::int64_t output = 0; output < indices.size(); ++output) {
      const std::int64_t index = output - pads[axis];
      const bool reflects = mode == "reflect" && last > 0;
      indices[output] = reflects ? last - std::abs(std::abs(index) % (2 * last) - last)
                                 : std::clamp<std::int64_t>(index, 0, last);
    }
    x = take(x, axis, indices);
  }
  return x;
}

Term depth_to_space(const Call& call) {
  const Shape& in = call[0].shape();
  const std::int64_t block = call.node.integer("blocksize");
  const std::int64_t channels = call.shape()[1];
  if (call.node.text("mode") == "DCR") {
    return transpose(reshape(call[0], {in[0], block, block, channels, in[2], in[3]}), {0, 3, 4, 1, 5, 2});
  }
  return transpose(reshape(call[0], {in[0], channels, block, block, in[2], in[3]}), {0, 1, 4, 2, 5, 3});
}

Term space_to_depth(const Call& call) {
  const Shape& in = call[0].shape();
  const std::int64_t block = call.node.integer("blocksize");
  const Shape blocks{in[0], in[1], in[2] / block, block, in[3] / block, block};
  return transpose(reshape(call[0], blocks), {0, 3, 5, 1, 2, 4});
}

Term triangle(const Call& call) {
  const Shape matrix(call.shape().end() - 2, call.shape().end());
  const bool upper = call.node.integer("upper") != 0;
  const std::int64_t k = call.node.integer("k");
  const Term kept = table(call[0].draft(), matrix, DataType::kBool, [=] {
    std::vector<double> mask(element_count(matrix));
    for (std::int64_t i = 0; i < mask.size(); ++i) {
      const std::int64_t diagonal = i % matrix[1] - i / matrix[1];
      mask[i] = (upper ? diagonal >= k : diagonal <= k) ? 1 : 0;
    }
    return mask;
  });
  return select(kept, call[0], 0.0);
}

Term resample(Term x, int axis, const std::vector<double>& coordinates) {
  Axes below;
  Axes above;
  std::vector<double> fractions;
  for (const double coordinate : coordinates) {
    below.push_back(static_cast<std::int64_t>(coordinate));
    above.push_back(std::min(below.back() + 1, x.shape()[axis] - 1));
    fractions.push_back(coordinate - std::floor(coordinate));
  }
  if (fractions == std::vector<double>(fractions.size(), 0)) return take(x, axis, below);
  Shape shape(x.rank(), 1);
  shape[axis] = static_cast<std::int64_t>(fractions.size());
  const Term fraction = table(x.draft(), shape, x.draft().type, [fractions] { return fractions; });
  // A gather is a launch, so one fetches both neighbours.
  below.insert(below.end(), above.begin(), above.end());
  const Term both = take(x, axis, below);
  const std::int64_t count = shape[axis];
  return slice(both, axis, 0, count) * (1.0 - fraction) + slice(both, axis, count, count) * fraction;
}

Term resize(const Call& call) {
  Term x = call[0];
  Axes repeats(x.rank(), 1);
  const Axes& axes = call.node.integers("axes");
  // The innermost axis is the dearest to gather along, so it goes first, before the others have grown.
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const std::vector<double>& coordinates = call.node.reals("coordinates." + std::to_string(*axis));
    const std::int64_t times = call.shape()[*axis] / x.shape()[*axis];
    bool repeats_each = call.shape()[*axis] == times * x.shape()[*axis];
    for (std::int64_t i = 0; repeats_each && i < coordinates.size(); ++i) {
      const std::int64_t repeated = i / times;
      repeats_each = coordinates[i] == static_cast<double>(repeated);
    }
    if (repeats_each) {
      repeats[*axis] = times;
    } else {
      x = resample(x, static_cast<int>(*axis), coordinates);
    }
  }
  return repeat(x, repeats, true);
}

}  // namespace

Rules movement_rules() {
  using C = const Call&;
  const Rule same_elements = [](C c) { return c[0]; };
  return {
      {"Dropout", same_elements},
      {"Flatten", same_elements},
      {"Identity", same_elements},
      {"Reshape", same_elements},
      {"Squeeze", same_elements},
      {"Unsqueeze", same_elements},
      {"Concat", [](C c) { return concat(c.inputs(), static_cast<int>(c.node.integer("axis"))); }},
      {"DepthToSpace", depth_to_space},
      {"Expand", [](C c) { return expand(c[0], c.shape()); }},
      {"Gather", gather},
      {"Pad", padded},
      {"Resize", resize},
      {"Slice", strided_slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Tile", [](C c) { return repeat(c[0], c.node.integers("repeats"), false); }},
      {"Transpose", [](C c) { return transpose(c[0], c.node.integers("perm")); }},
      {"Trilu", triangle},
  };
}

}  // namespace swsim::lowering
