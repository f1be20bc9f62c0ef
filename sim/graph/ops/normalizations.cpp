// Batch, instance, group, layer, RMS and local response normalisation.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

Tensor mean_square(const Tensor& x, const Ints& axes) {
  Tensor squares = x;
  for (double& item : squares.data) item *= item;
  return loops::mean(squares, axes);
}

Tensor inverse_deviation(Tensor variance, double epsilon) {
  for (double& item : variance.data) item = 1 / std::sqrt(item + epsilon);
  return variance;
}

/// Gives y mean 0 and variance 1 along the axes, and returns the mean and the inverse deviation it had.
std::pair<Tensor, Tensor> standardize(Tensor& y, const Ints& axes, double epsilon) {
  Tensor mean = loops::mean(y, axes);
  loops::combine_into(y, mean, loops::subtract);
  Tensor inverse = inverse_deviation(mean_square(y, axes), epsilon);
  loops::combine_into(y, inverse, loops::multiply);
  return {std::move(mean), std::move(inverse)};
}

void combine_per_channel(Tensor& y, Tensor parameter, loops::BinaryFunction f) {
  parameter.shape.resize(y.shape.size() - 1, 1);
  loops::combine_into(y, parameter, f);
}

void scale_and_shift_channels(const Evaluation& e) {
  combine_per_channel(e.y(), *e.in[1], loops::multiply);
  combine_per_channel(e.y(), *e.in[2], loops::add);
}

void prepare_per_channel(Draft& d) {
  d.expect_floating();
  d.expect_rank(0, 2, kMaxRank);
  for (int slot = 1; slot < d.input_count(); ++slot) d.expect_shape(slot, {d.shape(0)[1]});
  d.yield(d.shape(0));
}

void prepare_batch_norm(Draft& d) {
  constexpr int kModeIsAttribute = 14;  // from this opset; before, the outputs tell
  if (d.spec.opset < kModeIsAttribute && (d.wants_output(1) || d.wants_output(2)))
    d.set("training_mode", std::int64_t{1});
  prepare_per_channel(d);
  if (d.node.integer("training_mode") == 0) {
    if (d.wants_output(1) || d.wants_output(2))
      d.fail("it gives running statistics only with training_mode = 1");
    return;
  }
  // The running statistics, and before that opset the batch's own.
  for (int output = 1; output < 5; ++output) d.yield({d.shape(0)[1]});
}

void evaluate_batch_norm(const Evaluation& e) {
  std::array statistics = {*e.in[3], *e.in[4]};
  e.y().data = e.x().data;
  Ints samples = loops::sequence(0, std::ssize(e.x().shape));
  samples.erase(samples.begin() + 1);
  const bool of_batch = e.node.integer("training_mode") != 0;
  if (of_batch) statistics[0].data = loops::mean(e.x(), samples).data;
  combine_per_channel(e.y(), statistics[0], loops::subtract);
  if (of_batch) statistics[1].data = mean_square(e.y(), samples).data;
  combine_per_channel(e.y(), inverse_deviation(statistics[1], e.node.real("epsilon")), loops::multiply);
  scale_and_shift_channels(e);
  for (std::size_t output = 1; output < e.out.size(); ++output) {
    const std::size_t which = (output - 1) % 2;
    const double old = output < 3 ? e.node.real("momentum") : 0;
    for (std::size_t i = 0; i < e.out[output].data.size(); ++i)
      e.out[output].data[i] = e.in[3 + which]->data[i] * old + statistics[which].data[i] * (1 - old);
  }
}

void normalize_groups(const Evaluation& e, std::int64_t groups) {
  const std::int64_t rows = e.x().shape[0] * groups;
  Tensor grouped{e.x().type, {rows, std::ssize(e.x().data) / rows}, e.x().data};
  standardize(grouped, {1}, e.node.real("epsilon"));
  e.y().data = std::move(grouped.data);
  scale_and_shift_channels(e);
}

void prepare_group_norm(Draft& d) {
  d.expect_rank(0, 2, kMaxRank);
  const std::int64_t channels = d.shape(0)[1];
  const std::int64_t groups = d.node.integer("num_groups");
  if (groups < 1 || channels % groups != 0) {
    d.fail(fmt::format("mismatched shapes: the channels of {} do not split into {} groups", d.describe(0),
                       groups));
  }
  // Opset 18 has one scale and one bias for each group.
  for (const int slot : {1, 2}) {
    if (groups == channels || d.shape(slot) != Shape{groups}) continue;
    d.convert_input(slot, "Unsqueeze", {{"axes", Ints{1}}});
    d.convert_input(slot, "Expand", {{"shape", Ints{groups, channels / groups}}});
    d.convert_input(slot, "Reshape", {{"shape", Ints{channels}}});
  }
  prepare_per_channel(d);
}

void prepare_layer_norm(Draft& d) {
  d.expect_floating();
  const Shape x = d.shape(0);
  const int axis = d.axis(d.node.integer("axis"), d.rank(0));
  d.node.attributes.erase("axis");
  d.set("axes", loops::sequence(axis, d.rank(0)));
  d.expect_broadcasts_to(1, x);
  d.expect_broadcasts_to(2, x);
  d.yield(x);
  if (d.node.op != "LayerNormalization") return;
  Shape statistics = x;
  std::fill(statistics.begin() + axis, statistics.end(), 1);
  d.yield(statistics);
  d.yield(statistics);
}

void evaluate_layer_norm(const Evaluation& e) {
  e.y() = e.x();
  auto statistics = standardize(e.y(), e.node.integers("axes"), e.node.real("epsilon"));
  e.out[1].data = std::move(statistics.first.data);
  e.out[2].data = std::move(statistics.second.data);
  loops::combine_into(e.y(), *e.in[1], loops::multiply);
  if (e.in[2] != nullptr) loops::combine_into(e.y(), *e.in[2], loops::add);
}

void evaluate_rms_norm(const Evaluation& e) {
  e.y().data = e.x().data;
  const Tensor inverse =
      inverse_deviation(mean_square(e.x(), e.node.integers("axes")), e.node.real("epsilon"));
  loops::combine_into(e.y(), inverse, loops::multiply);
  loops::combine_into(e.y(), *e.in[1], loops::multiply);
}

void prepare_mean_variance_norm(Draft& d) {
  d.expect_floating();
  Ints axes = d.axes(d.node.has("axes") ? d.node.integers("axes") : Ints{0, 2, 3}, d.rank(0));
  std::sort(axes.begin(), axes.end());
  d.set("axes", axes);
  d.yield(d.shape(0));
}

void evaluate_mean_variance_norm(const Evaluation& e) {
  const Ints& axes = e.node.integers("axes");
  e.y().data = e.x().data;
  loops::combine_into(e.y(), loops::mean(e.x(), axes), loops::subtract);
  loops::combine_into(e.y(), mean_square(e.y(), axes),
                      [](double item, double variance) { return item / (std::sqrt(variance) + 1e-9); });
}

void prepare_lrn(Draft& d) {
  d.expect_floating();
  d.expect_rank(0, 2, kMaxRank);
  if (d.node.integer("size") < 1 || d.node.integer("size") > 1 << 20) d.fail("'size' must be from 1 to 2^20");
  d.yield(d.shape(0));
}

void evaluate_lrn(const Evaluation& e) {
  const Tensor& x = e.x();
  const std::int64_t size = e.node.integer("size");
  const double weight = e.node.real("alpha") / static_cast<double>(size);
  const double bias = e.node.real("bias");
  const double beta = e.node.real("beta");
  const std::int64_t plane = loops::size_from(x.shape, 2);
  for (std::int64_t i = 0; i < std::ssize(x.data); ++i) {
    const std::int64_t channel = i / plane % x.shape[1];
    const std::int64_t last = std::min(size / 2, x.shape[1] - 1 - channel);
    double sum = 0;
    for (std::int64_t step = -std::min((size - 1) / 2, channel); step <= last; ++step) {
      sum += x.data[i + step * plane] * x.data[i + step * plane];
    }
    e.y().data[i] = x.data[i] / std::pow(bias + weight * sum, beta);
  }
}

/// The inputs after the data are a scale, a bias, a mean and a variance.
void needs_of_normalization(const NeedFlow& flow) {
  flow.require(0, {.gain = flow.wanted.gain});
  flow.require(1, kPositiveNeed);
  flow.require(2, flow.wanted.sign == Need::Sign::kAny ? kSmallNeed : Need{flow.wanted.sign, 32});
  flow.require(3, kSmallNeed);
  flow.require(4, kPositiveNeed);
}

}  // namespace

void add_normalization_operators(OperatorTable& table) {
  using namespace rule;
  const AttributeRule epsilon = real("epsilon", 1e-5F);
  const AttributeRule stash_type = ignored("stash_type");
  table.push_back(
      {"BatchNormalization",
       5,
       5,
       5,
       {epsilon, flag("training_mode"), only("spatial", 1), real("momentum", 0.9F), ignored("is_test")},
       prepare_batch_norm,
       evaluate_batch_norm,
       needs_of_normalization});
  table.push_back({"InstanceNormalization",
                   3,
                   3,
                   1,
                   {epsilon},
                   prepare_per_channel,
                   [](const Evaluation& e) { normalize_groups(e, e.x().shape[1]); },
                   needs_of_normalization});
  table.push_back({"GroupNormalization",
                   3,
                   3,
                   1,
                   {epsilon, required(integer("num_groups")), stash_type},
                   prepare_group_norm,
                   [](const Evaluation& e) { normalize_groups(e, e.node.integer("num_groups")); },
                   needs_of_normalization});
  table.push_back({"LayerNormalization",
                   2,
                   3,
                   3,
                   {epsilon, integer("axis", -1), stash_type},
                   prepare_layer_norm,
                   evaluate_layer_norm,
                   needs_of_normalization});
  table.push_back({"RMSNormalization",
                   2,
                   2,
                   1,
                   {epsilon, integer("axis", -1), stash_type},
                   prepare_layer_norm,
                   evaluate_rms_norm,
                   needs_of_normalization});
  table.push_back({"MeanVarianceNormalization",
                   1,
                   1,
                   1,
                   {integers("axes")},
                   prepare_mean_variance_norm,
                   evaluate_mean_variance_norm});
  table.push_back({"LRN",
                   1,
                   1,
                   1,
                   {required(integer("size")), real("alpha", 1e-4F), real("beta", 0.75), real("bias", 1)},
                   prepare_lrn,
                   evaluate_lrn,
                   needs_same_of_first});
}

}  // namespace swsim
