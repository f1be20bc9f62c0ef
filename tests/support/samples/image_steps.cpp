#include "tests/support/samples/image_steps.h"

#include <numeric>

namespace swsim::test {

Attributes ImageSteps::window(bool dilated) {
  Ints taps, strides, dilations, before, after;
  const std::int64_t usual = pick({1, 1, 2, 3, 3, 3, 5});
  for (int axis = 2; axis < rank(); ++axis) {
    taps.push_back(std::min<std::int64_t>(one_in(5) ? between(1, 7) : usual, rank() == 5 ? 3 : 7));
    strides.push_back(pick({1, 1, 1, 2, 2, 3}));
    dilations.push_back(dilated && one_in(5) ? 2 : 1);
    before.push_back(one_in(3) ? between(0, taps.back() - 1) : taps.back() / 2);
    after.push_back(one_in(3) ? between(0, taps.back() - 1) : taps.back() / 2);
    const std::int64_t room = shape()[axis] + before.back() + after.back();
    if ((taps.back() - 1) * dilations.back() >= room) dilations.back() = 1;
    taps.back() = std::min(taps.back(), room);
  }
  before.insert(before.end(), after.begin(), after.end());
  return {{"kernel_shape", taps}, {"strides", strides}, {"dilations", dilations}, {"pads", before}};
}

void ImageSteps::convolve(std::int64_t channels, std::int64_t groups) {
  Attributes attributes = window(true);
  attributes["group"] = groups;
  Shape weights = std::get<Ints>(attributes["kernel_shape"]);
  weights.insert(weights.begin(), {channels, shape()[1] / groups});
  std::vector others{operand(weights)};
  if (one_in(2)) others.push_back(g_.weight({channels}));
  apply("Conv", others, attributes);
}

std::int64_t ImageSteps::some_groups() {
  return std::gcd(shape()[1], pick({1, 1, 1, 1, 2, 6}));
}

void ImageSteps::conv() {
  if (!is_image()) return;
  const std::int64_t groups = some_groups();
  convolve((new_size(1) + groups - 1) / groups * groups, groups);
}

void ImageSteps::depthwise() {
  if (is_image()) convolve(shape()[1] * (may_grow() && one_in(5) ? 2 : 1), shape()[1]);
}

void ImageSteps::pool() {
  if (!is_image()) return;
  Attributes attributes = window(false);
  attributes["ceil_mode"] = between(0, 1);
  const bool average = one_in(2);
  if (average) attributes["count_include_pad"] = between(0, 1);
  apply(average ? "AveragePool" : "MaxPool", {}, attributes);
}

void ImageSteps::batch_norm() {
  if (rank() < 2) return;
  const Shape channels{shape()[1]};
  apply("BatchNormalization",
        {g_.weight(channels), g_.weight(channels), g_.weight(channels), g_.weight(channels)});
  Shape scale(rank() - 1, 1);
  scale[0] = channels[0];
  if (!one_in(3)) return;
  const ValueId factor = operand(scale);
  apply(pick({"Mul", "Sub", "Add"}), {factor});
}

void ImageSteps::branches() {
  if (!is_image() || !may_grow()) return;
  std::vector<ValueId> parts;
  for (std::int64_t count = between(2, 3); count > 0; --count) {
    Shape weights(rank(), 1);
    weights[0] = (new_size(1) + 1) / 2;
    weights[1] = shape()[1];
    parts.push_back(one_in(4) ? x_ : g_.op("Conv", {x_, g_.weight(weights)}));
    if (one_in(2)) parts.back() = g_.op("Relu", {parts.back()});
  }
  x_ = g_.op("Concat", parts, {{"axis", std::int64_t{1}}});
}

void ImageSteps::classify() {
  if (!is_image() || !one_in(2)) return;
  if (!may_grow() || one_in(2)) apply(pick({"GlobalAveragePool", "GlobalMaxPool"}));
  apply("Flatten");
  const std::int64_t classes = size() + 1;
  apply("Gemm", {g_.weight({classes, shape()[1]}), g_.weight({classes})}, {{"transB", std::int64_t{1}}});
}

void ImageSteps::upsample() {
  if (!is_image() || rank() == 5 || !may_grow()) return;
  if (one_in(2)) {
    Shape sizes = shape();
    for (int axis = 2; axis < rank(); ++axis) sizes[axis] = one_in(2) ? 2 * sizes[axis] : between(1, 15);
    return apply("Resize", {}, {{"sizes", sizes}, {"mode", std::string(pick({"nearest", "linear"}))}});
  }
  Attributes attributes = window(true);
  Shape weights = std::get<Ints>(attributes["kernel_shape"]);
  Ints& pads = std::get<Ints>(attributes["pads"]);
  for (int i = 0; i < pads.size(); ++i) pads[i] = std::min(pads[i], (weights[i % weights.size()] - 1) / 2);
  const std::int64_t groups = some_groups();
  attributes["group"] = groups;
  weights.insert(weights.begin(), {shape()[1], (new_size(1) + 4 * groups - 1) / (4 * groups)});
  apply("ConvTranspose", {operand(weights), g_.weight({weights[1] * groups})}, attributes);
}

// A large epsilon keeps a nearly constant row from magnifying FP32's rounding.
void ImageSteps::image_norm() {
  if (!is_image()) return;
  if (one_in(3)) return apply("LRN", {}, {{"size", between(1, 5)}, {"alpha", 0.5}});
  Attributes attributes{{"epsilon", 0.125}};
  const bool grouped = one_in(2);
  if (grouped) attributes["num_groups"] = some_groups();
  apply(grouped ? "GroupNormalization" : "InstanceNormalization",
        {g_.weight({shape()[1]}), g_.weight({shape()[1]})}, attributes);
}

}  // namespace swsim::test
