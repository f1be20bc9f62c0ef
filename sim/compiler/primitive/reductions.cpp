// Reductions, scans, softmax and the normalisations.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

/// A kernel gives each output of a reduction to a mesh row at most, so fewer than this leave CPEs idle.
constexpr std::int64_t kFewOutputs = 32;
/// A first stage aims at an output for each CPE.
constexpr std::int64_t kEnoughOutputs = 256;
/// Up to this many elements an output, a second launch costs more than idle CPEs do.
constexpr std::int64_t kLongExtent = 262144;
constexpr std::int64_t kShortestPart = 64;

std::int64_t extent_of(const Shape& shape, const Axes& axes) {
  std::int64_t extent = 1;
  for (const std::int64_t axis : axes) extent *= shape[axis];
  return extent;
}

bool needs_two_stages(const Shape& shape, const Axes& axes) {
  const std::int64_t extent = extent_of(shape, axes);
  return extent > kLongExtent && element_count(shape) / extent < kFewOutputs;
}

Term reduce_at_once(Combine combine, Term x, const Axes& axes) {
  Shape shape = x.shape();
  for (const std::int64_t axis : axes) shape[axis] = 1;
  return shape == x.shape() ? x : emit(x.draft(), Reduce{combine}, {x}, shape, x.draft().type);
}

/// A tensor and the axes along which a node reduces it.
struct Reduced {
  Term x;
  Axes axes;

  Term by(Combine combine, Term term) const { return reduce(combine, term, axes); }
  Term sum(Term term) const { return by(Combine::kSum, term); }
  Term mean(Term term) const { return sum(term) / static_cast<double>(extent_of(x.shape(), axes)); }
};

/// Splits a long axis in two if the reduction needs stages and its own axes offer none. This comes first in
/// a node, where a Reshape is free.
Reduced staged(const Call& call) {
  const Term x = call[0];
  Axes axes = call.node.integers("axes");
  std::erase_if(axes, [&](std::int64_t axis) { return x.shape()[axis] == 1; });
  if (!needs_two_stages(x.shape(), axes)) return {x, axes};
  const std::int64_t length = x.shape()[axes.back()];
  const double wanted = 1.0 * kEnoughOutputs * length / static_cast<double>(element_count(x.shape()));
  const auto distance = [&](std::int64_t parts) { return std::abs(std::log(parts / wanted)); };
  std::int64_t parts = 1;
  for (std::int64_t count = 2; count <= std::min(length / kShortestPart, kEnoughOutputs * kEnoughOutputs);
       ++count) {
    if (length % count == 0 && distance(count) < distance(parts)) parts = count;
  }
  if (parts == 1) return {x, axes};
  Shape shape = x.shape();
  shape[axes.back()] = length / parts;
  shape.insert(shape.begin() + axes.back(), parts);
  axes.push_back(axes.back() + 1);
  return {reshape(x, shape), axes};
}

template <Term (*formula)(const Reduced&)>
Term reduction(const Call& call) {
  const Term result = formula(staged(call));
  const bool as_it_is = is_floating(call.input_type(0)) || result.primitive().is<Reduce>();
  return as_it_is ? result : map(MapOp::kTrunc, {result});
}

template <Combine combine>
Term plain(const Reduced& r) {
  return r.by(combine, r.x);
}

Term average(const Reduced& r) {
  return r.mean(r.x);
}

Term absolute_sum(const Reduced& r) {
  return r.sum(abs(r.x));
}

Term square_sum(const Reduced& r) {
  return r.sum(r.x * r.x);
}

Term euclidean_norm(const Reduced& r) {
  return sqrt(square_sum(r));
}

Term log_sum(const Reduced& r) {
  return log(r.sum(r.x));
}

Term log_sum_exp(const Reduced& r) {
  // An infinite maximum is the result, and subtracting it would give NaN.
  const Term top = r.by(Combine::kMax, r.x);
  const Term shift = select(less(abs(top), HUGE_VAL), top, 0.0);
  return log(r.sum(exp(r.x - shift))) + shift;
}

Term softmax(const Reduced& r) {
  const Term powers = exp(r.x - r.by(Combine::kMax, r.x));
  return powers * (1.0 / r.sum(powers));
}

Term log_probabilities(const Reduced& r) {
  return log_softmax(r.x, r.axes);
}

Term mean_variance(const Reduced& r) {
  const Term centred = r.x - r.mean(r.x);
  return centred * (1.0 / (sqrt(r.mean(centred * centred)) + 1e-9));
}

Term inverse_root_mean_square(const Reduced& r, Term term, const Node& node) {
  return 1.0 / sqrt(r.mean(term * term) + node.real("epsilon"));
}

Term layer_norm(const Call& call) {
  const Reduced r{call[0], call.node.integers("axes")};
  const Term mean = r.mean(r.x);
  const Term centred = r.x - mean;
  const Term inverse = inverse_root_mean_square(r, centred, call.node);
  call.define(1, mean);
  call.define(2, inverse);
  const Term scaled = centred * inverse * call[1];
  return call.has(2) ? scaled + call[2] : scaled;
}

Term rms_norm(const Call& call) {
  const Reduced r{call[0], call.node.integers("axes")};
  return r.x * inverse_root_mean_square(r, r.x, call.node) * call[1];
}

/// Normalises over axes 2 and up, where x has its groups along axis 1.
Term group_norm(const Call& call, Term x, const Shape& parameters) {
  Reduced r{x, Axes(x.rank() - 2)};
  std::iota(r.axes.begin(), r.axes.end(), 2);
  const Term centred = x - r.mean(x);
  const Term factor = inverse_root_mean_square(r, centred, call.node) * reshape(call[1], parameters);
  return centred * factor + reshape(call[2], parameters);
}

Term normalise_groups(const Call& call, std::int64_t groups) {
  Shape shape = call[0].shape();
  Shape parameters(shape.size(), 1);
  parameters[1] = shape[1];
  if (groups != shape[1]) {
    for (Shape* split : {&shape, &parameters}) {
      (*split)[1] /= groups;
      split->insert(split->begin() + 1, groups);
    }
  }
  return group_norm(call, reshape(call[0], shape), parameters);
}

/// From the sums of x and of its squares, so that neither they nor their gradients wait for each other. Their
/// difference needs FP64.
std::pair<Term, Term> batch_statistics(const Call& call) {
  Reduced r{call[0], {}};
  for (int axis = 0; axis < r.x.rank(); ++axis) {
    if (axis != 1 && r.x.shape()[axis] > 1) r.axes.push_back(axis);
  }
  Draft& draft = r.x.draft();
  const DataType type = std::exchange(draft.type, DataType::kF64);
  const Term mean = r.mean(r.x);
  const Term variance = relu(r.mean(r.x * r.x) - mean * mean);
  draft.type = type;
  const double old = call.node.real("momentum");
  for (const int which : {0, 1}) {
    const Term own = which == 0 ? mean : variance;
    call.define(1 + which, along_channels(call[3 + which], r.x.rank()) * old + own * (1 - old));
    call.define(3 + which, own - 0.0);
  }
  return {mean, variance};
}

Term batch_norm(const Call& call) {
  const auto parameter = [&](int input) { return along_channels(call[input], call[0].rank()); };
  const auto [mean, variance] = call.node.integer("training_mode") != 0
                                    ? batch_statistics(call)
                                    : std::pair(parameter(3), parameter(4));
  const Term scale = parameter(1) / sqrt(variance + call.node.real("epsilon"));
  return call[0] * scale + (parameter(2) - mean * scale);
}

template <Combine combine>
Term cumulative(const Call& call) {
  const int axis = static_cast<int>(call.node.integer("axis"));
  const auto directed = [&](Term x) { return call.node.integer("reverse") != 0 ? reversed(x, axis) : x; };
  return directed(scan(combine, directed(call[0]), axis, call.node.integer("exclusive") != 0));
}

}  // namespace

Term reduce(Combine combine, Term x, const Axes& axes) {
  if (needs_two_stages(x.shape(), axes)) {
    // The first stage keeps leading axes as its outputs, while what remains is worth reducing.
    Axes first = axes;
    while (element_count(x.shape()) / extent_of(x.shape(), first) < kEnoughOutputs &&
           extent_of(x.shape(), first) / x.shape()[first[0]] >= kShortestPart) {
      first.erase(first.begin());
    }
    x = reduce_at_once(combine, x, first);
  }
  return reduce_at_once(combine, x, axes);
}

Term scan(Combine combine, Term x, int axis, bool exclusive) {
  const std::int64_t length = x.shape()[axis];
  const std::int64_t longest = x.draft().options.widest_reach;
  const std::int64_t parts = longest == 0 ? 1 : (length + longest - 1) / longest;
  const std::int64_t part = (length + parts - 1) / parts;
  Shape padded = x.shape();
  padded[axis] = parts * part;
  Axes delay(x.rank(), 0);
  delay[axis] = exclusive ? 1 : 0;
  x = pad(x, delay, padded, identity_of(combine));
  if (parts == 1) return length == 1 ? x : emit(x.draft(), Scan{combine, axis}, {x}, padded, x.draft().type);

  Shape split = padded;
  split[axis] = part;
  split.insert(split.begin() + axis, parts);
  x = reshape(x, split);
  const Term before = scan(combine, reduce_at_once(combine, x, {axis + 1}), axis, true);
  const Term within = scan(combine, x, axis + 1, false);
  return slice(reshape(map(pairwise(combine), {within, before}), padded), axis, 0, length);
}

Term log_softmax(Term x, const Axes& axes) {
  const Term shifted = x - reduce(Combine::kMax, x, axes);
  return shifted - log(reduce(Combine::kSum, exp(shifted), axes));
}

Rules reduction_rules() {
  using C = const Call&;
  return {
      {"ReduceSum", reduction<plain<Combine::kSum>>},
      {"ReduceProd", reduction<plain<Combine::kProduct>>},
      {"ReduceMax", reduction<plain<Combine::kMax>>},
      {"ReduceMin", reduction<plain<Combine::kMin>>},
      {"ReduceMean", reduction<average>},
      {"ReduceL1", reduction<absolute_sum>},
      {"ReduceL2", reduction<euclidean_norm>},
      {"ReduceLogSum", reduction<log_sum>},
      {"ReduceLogSumExp", reduction<log_sum_exp>},
      {"ReduceSumSquare", reduction<square_sum>},
      {"GlobalAveragePool", reduction<average>},
      {"GlobalMaxPool", reduction<plain<Combine::kMax>>},
      {"Softmax", reduction<softmax>},
      {"LogSoftmax", reduction<log_probabilities>},
      {"MeanVarianceNormalization", reduction<mean_variance>},
      {"BatchNormalization", batch_norm},
      {"InstanceNormalization", [](C c) { return normalise_groups(c, c.shape()[1]); }},
      {"GroupNormalization", [](C c) { return normalise_groups(c, c.node.integer("num_groups")); }},
      {"LayerNormalization", layer_norm},
      {"RMSNormalization", rms_norm},
      {"CumSum", cumulative<Combine::kSum>},
      {"CumProd", cumulative<Combine::kProduct>},
      {"CumMax", cumulative<Combine::kMax>},
      {"CumMin", cumulative<Combine::kMin>},
  };
}

}  // namespace swsim::lowering
