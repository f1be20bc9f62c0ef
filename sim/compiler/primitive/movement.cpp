// Operators that move data, and RotaryEmbedding.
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
  std::vector<Resampling> axes;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const std::int64_t last = x.shape()[axis] - 1;
    if (call.shape()[axis] == last + 1) continue;
    Axes indices(call.shape()[axis]);
    for (std::int64_t output = 0; output < indices.size(); ++output) {
      const std::int64_t index = output - pads[axis];
      const bool reflects = mode == "reflect" && last > 0;
      indices[output] = reflects ? last - std::abs(std::abs(index) % (2 * last) - last)
                                 : std::clamp<std::int64_t>(index, 0, last);
      if (mode == "wrap") indices[output] = (output + last * pads[axis]) % (last + 1);
    }
    axes.push_back({axis});
    for (const std::int64_t index : indices) axes.back().outputs.push_back({{index}});
  }
  if (const auto y = resample_by_windows(x, axes)) return *y;
  for (const Resampling& along : axes) {
    Axes indices;
    for (const auto& taps : along.outputs) indices.push_back(taps[0].index);
    x = take(x, along.axis, indices);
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
  if (matrix[0] > 1 && matrix[1] > 1)
    std::get<Source>(kept.draft()[kept.id()].kind).band = upper ? Band{{k - 1}, {0, 1}} : Band{{k}, {1, 0}};
  return select(kept, call[0], 0.0);
}

/// Each element of a pair takes in the other, which is a view with that axis reversed.
Term rotate_pairs(const Call& call) {
  const Shape& x = call.shape();
  const bool interleaved = call.node.integer("interleaved") != 0;
  const std::int64_t size = call.node.integer("head_size");
  const std::int64_t pairs = call[1].shape()[2];
  const int token_axis = x.size() == 4 ? 2 : 1;
  const int pair_axis = interleaved ? 4 : 3;
  const Term heads = reshape(call[0], {x[0], x[1], element_count(x) / x[0] / x[1] / size, size});
  Shape shape = heads.shape();
  shape[3] = pairs;
  shape.insert(shape.begin() + pair_axis, 2);
  Axes order(5, View::kNone);
  order[0] = 0;
  order[token_axis] = 1;
  order[interleaved ? 3 : 4] = 2;
  const Term both = reshape(slice(heads, 3, 0, 2 * pairs), shape);
  const Term sines = transpose(call[2], order) * list_along(heads.draft(), 5, pair_axis, {-1, 1});
  const Term rotated = both * transpose(call[1], order) + slice(both, pair_axis, 1, 2, -1) * sines;
  if (2 * pairs == size) return rotated;
  return concat({reshape(rotated, {shape[0], shape[1], shape[2], 2 * pairs}),
                 slice(heads, 3, 2 * pairs, size - 2 * pairs)},
                3);
}

}  // namespace

Rules movement_rules() {
  using C = const Call&;
  const Rule same_elements = [](C c) { return c[0]; };
  return {
      {"Flatten", same_elements},
      {"Identity", same_elements},
      {"Reshape", same_elements},
      {"Squeeze", same_elements},
      {"Unsqueeze", same_elements},
      {"Concat", [](C c) { return concat(c.inputs(), static_cast<int>(c.node.integer("axis"))); }},
      {"DepthToSpace", depth_to_space},
      {"Expand", [](C c) { return expand(c[0], c.shape()); }},
      {"Pad", padded},
      {"RotaryEmbedding", rotate_pairs},
      {"Slice", strided_slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Tile", [](C c) { return repeat(c[0], c.node.integers("repeats"), false); }},
      {"Transpose", [](C c) { return transpose(c[0], c.node.integers("perm")); }},
      {"Trilu", triangle},
  };
}

}  // namespace swsim::lowering
