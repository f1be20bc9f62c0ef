// What only a training step has: losses, optimizers, and Dropout's mask.
#include <cmath>
#include <numeric>
#include <utility>

#include "sim/compiler/primitive/rules.h"
#include "sim/graph/training/dropout.h"

namespace swsim::lowering {
namespace {

Term sum_of_all(Term x) {
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] > 1) axes.push_back(axis);
  }
  return reduce(Combine::kSum, x, axes);
}

Term cross_entropy(const Call& call) {
  const Term logits = call[0];
  const auto axis = static_cast<int>(call.node.integers("axes")[0]);
  Shape samples = logits.shape();
  const std::int64_t classes = std::exchange(samples[axis], 1);
  const Term targets = reshape(call[1], samples);
  const Term positions = positions_along(logits.draft(), logits.rank(), axis, classes);
  const auto for_target = [&](Term x) {
    return reduce(Combine::kSum, select(equal(targets, positions), x, 0.0), {axis});
  };
  const Term picked = for_target(call.node.integer("normalises") != 0 ? log_softmax(logits, {axis}) : logits);
  Term weights = call.has(2) ? for_target(reshape(call[2], positions.shape())) : 1.0;
  Term losses = picked * weights;
  if (call.node.has("ignore_index")) {
    const Term ignored = equal(targets, static_cast<double>(call.node.integer("ignore_index")));
    losses = select(ignored, 0.0, losses);
    weights = select(ignored, 0.0, weights);
  }
  if (call.node.text("reduction") == "sum") return -sum_of_all(losses);
  const bool counts_all = weights.is_literal() || call.node.text("reduction") == "none";
  return -sum_of_all(losses) /
         (counts_all ? static_cast<double>(element_count(samples)) : sum_of_all(weights));
}

Term squared_error(const Call& call) {
  const Term error = call[0] - call[1];
  return sum_of_all(error * error) * (1 / static_cast<double>(element_count(error.shape())));
}

Term momentum(const Call& call) {
  const Term velocity = call[2] * call.node.real("decay") + call[1];
  call.define(1, velocity);
  return call[0] - velocity * call.node.real("rate");
}

Term adam(const Call& call) {
  const Node& node = call.node;
  const auto averaged = [&](int output, Term fresh, const char* key) {
    const Term average = call[output + 1] * node.real(key) + fresh * (1 - node.real(key));
    call.define(output, average);
    return average * (1 / (1 - std::pow(node.real(key), node.integer("step"))));
  };
  const Term mean = averaged(1, call[1], "decay");
  const Term square = averaged(2, call[1] * call[1], "square_decay");
  return call[0] - mean * node.real("rate") / (sqrt(square) + node.real("epsilon"));
}

Term dropout(const Call& call) {
  if (!draws_mask(call.node)) return call[0];
  Draft& draft = call[0].draft();
  const double ratio = call.node.real("ratio");
  draft.type = DataType::kInt;
  const auto fraction = [](Term x) { return x - floor(x); };
  const Term key = call[kDropoutRows] + call[kDropoutSeed];
  const Term row = floor(fraction(key * key * (1.0 / kDropoutLowDigits / kDropoutPeriod)) *
                         static_cast<double>(kDropoutPeriod));
  const Term stays =
      map(MapOp::kLessOrEqual, {ratio, fraction(row * (call[kDropoutColumns] * (1.0 / kDropoutPeriod)))});
  draft.type = call.floating_type();
  call.define(1, stays);
  return select(stays, call[0] * (1 / (1 - ratio)), 0.0);
}

}  // namespace

Rules step_rules() {
  return {{"CrossEntropy", cross_entropy},
          {"MeanSquaredError", squared_error},
          {"Sgd", [](const Call& call) { return call[0] - call[1] * call.node.real("rate"); }},
          {"Momentum", momentum},
          {"Adam", adam},
          {"Dropout", dropout}};
}

}  // namespace swsim::lowering
