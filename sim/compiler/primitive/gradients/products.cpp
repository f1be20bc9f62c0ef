// Both gradients of a contraction are contractions.
#include <algorithm>
#include <stdexcept>

#include "sim/compiler/primitive/gradients/adjoints.h"
#include "sim/compiler/primitive/rules.h"
#include "sim/graph/ops/loops.h"

namespace swsim::lowering {
namespace {

/// A gradient with more elements has enough tiles for every core group.
constexpr std::int64_t kFewWeights = 1 << 18;
/// Partial sums must be this much smaller than the operands to repay their trip through memory.
constexpr std::int64_t kOperandsPerPartialSum = 16;

Term cut_in_two(Term x, int axis, std::int64_t outer) {
  Shape shape = x.shape();
  shape[axis] /= outer;
  shape.insert(shape.begin() + axis, outer);
  return reshape(x, shape);
}

Term input_gradient(const Contraction& how, const Pullback& back) {
  const Term x = back.input(0);
  const Term weights = back.input(1);
  const int rank = x.rank();
  if (how.groups > 1 || how.axes != std::vector<WindowAxis>(rank)) {
    Axes order = loops::sequence(0, 2 * rank);
    order.erase(order.begin(), order.begin() + rank);
    order[0] = 1;
    return convolve_backwards(back.whole_adjoint(), transpose(weights, order), {}, how.axes, how.groups,
                              x.shape());
  }
  Axes order = loops::sequence(0, 2 * rank);
  std::swap(order[how.channel_axis], order[rank + how.channel_axis]);
  Shape shape = back.y.shape();
  shape[how.channel_axis] = x.shape()[how.channel_axis];
  const Term product =
      emit(x.draft(), how, {back.whole_adjoint(), transpose(weights, order)}, shape, x.draft().type);
  return summed_to(product, shape, x.shape());
}

/// A product's operands by the part that each of their axes has in the gradient of its weights.
struct Correlation {
  enum class Part { kSummed, kSeparate, kChannels };
  Term x;
  Term adjoint;
  std::vector<Part> parts;
  std::vector<WindowAxis> axes;

  /// The outer half is one of separate products.
  void cut(int axis, std::int64_t outer) {
    x = cut_in_two(x, axis, outer);
    adjoint = cut_in_two(adjoint, axis, outer);
    parts.insert(parts.begin() + axis, Part::kSeparate);
    axes.insert(axes.begin() + axis, WindowAxis{});
  }

  /// The adjoint's elements serve as the taps of a window over x, and the weights' taps as its outputs. Axis
  /// `depth`, which is summed, has the adjoint's channels in the result; the others keep their meaning.
  Term contracted(int depth) const {
    const int rank = x.rank();
    const auto channels = static_cast<int>(std::ranges::find(parts, Part::kChannels) - parts.begin());
    Axes order = loops::sequence(0, rank);
    std::rotate(order.begin(), order.begin() + depth, order.begin() + depth + 1);
    Contraction how{0, std::vector<WindowAxis>(rank)};
    Shape shape{adjoint.shape()[channels]};
    Axes as_weights(2 * rank, View::kNone);
    as_weights[0] = channels;
    as_weights[rank] = depth;
    for (int place = 1; place < rank; ++place) {
      const auto axis = static_cast<int>(order[place]);
      const WindowAxis& along = axes[axis];
      if (parts[axis] == Part::kChannels) {
        shape.push_back(x.shape()[axis]);
      } else if (parts[axis] == Part::kSeparate) {
        shape.push_back(adjoint.shape()[axis]);
        as_weights[place] = axis;
      } else {
        shape.push_back(along.taps);
        as_weights[rank + place] = axis;
        how.axes[place] = normalised({adjoint.shape()[axis], along.dilation, along.stride, along.pad},
                                     x.shape()[axis], along.taps);
      }
    }
    const Term product =
        emit(x.draft(), how, {transpose(x, order), transpose(adjoint, as_weights)}, shape, x.draft().type);
    Axes back = loops::sequence(0, rank);
    std::rotate(back.begin(), back.begin() + 1, back.begin() + depth + 1);
    return transpose(product, back);
  }
};

/// Few weights would leave core groups idle, or have each read all of an operand. So each sums a part.
std::int64_t parts_of_sum(const Factors& factors, const Shape& weights, int depth) {
  const std::int64_t parts =
      std::gcd<std::int64_t>(factors.x.draft().options.core_groups, factors.x.shape()[depth]);
  const std::int64_t operands = element_count(factors.x.shape()) + element_count(factors.adjoint.shape());
  const bool repays = element_count(weights) < kFewWeights && operands > kFewWeights &&
                      element_count(weights) * parts * kOperandsPerPartialSum < operands;
  return repays ? parts : 1;
}

}  // namespace

int longest_summed_axis(const Factors& factors, const Shape& weights) {
  const Shape& shape = factors.adjoint.shape();
  int longest = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (axis == factors.how.channel_axis || weights[axis] > 1 || factors.how.axes[axis] != WindowAxis{})
      continue;
    if (longest < 0 || shape[axis] > shape[longest]) longest = axis;
  }
  return longest;
}

Term correlation(const Factors& factors, const Shape& weights) {
  using Part = Correlation::Part;
  const int rank = factors.x.rank();
  int channels = factors.how.channel_axis;
  Correlation product{factors.x, factors.adjoint, {}, factors.how.axes};
  for (int axis = 0; axis < rank; ++axis)
    product.parts.push_back(axis == channels    ? Part::kChannels
                            : weights[axis] > 1 ? Part::kSeparate
                                                : Part::kSummed);
  int depth = longest_summed_axis(factors, weights);
  if (depth < 0) throw std::logic_error("a contraction has no rows");
  // For each axis of the weights, the one of the result that it is.
  Axes order(2 * rank, View::kNone);
  for (int axis = 0; axis < rank; ++axis)
    order[product.parts[axis] == Part::kSeparate ? axis : rank + axis] = axis;
  order[rank + depth] = View::kNone;
  order[channels] = depth;

  const std::int64_t parts = parts_of_sum(factors, weights, depth);
  const std::int64_t groups = factors.how.groups;
  if (groups > 1) {
    product.cut(channels, groups);
    depth += depth > channels ? 1 : 0;
    for (std::int64_t& axis : order) axis += axis >= channels ? 1 : 0;
    order.insert(order.begin() + channels, channels);
  }
  if (parts == 1) return reshape(transpose(product.contracted(depth), order), weights);
  product.cut(depth, parts);
  for (std::int64_t& axis : order) axis += axis >= depth ? 1 : 0;
  const Term partial = product.contracted(depth + 1);
  return reshape(transpose(reduce(Combine::kSum, partial, {depth}), order), weights);
}

void pull_back(const Contraction& how, const Pullback& back) {
  if (back.wants(0)) back.adjoints.add(back.input(0), input_gradient(how, back));
  if (back.wants(1)) back.adjoints.add_factors(back.input(1), {how, back.input(0), back.whole_adjoint()});
}

}  // namespace swsim::lowering
