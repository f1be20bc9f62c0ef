// The losses and the optimizers. Only a training step has these nodes; no file can name them.
#include <cmath>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

/// As ONNX's two losses, but where they reduce nothing it takes the plain mean.
void evaluate_cross_entropy(const Evaluation& e) {
  const Tensor& logits = e.x();
  const std::int64_t axis = e.node.integers("axes")[0];
  const std::int64_t classes = logits.shape[axis];
  const std::int64_t inner = loops::size_from(logits.shape, axis + 1);
  const std::vector<double>& targets = e.in[1]->data;
  double total_weight = 0;
  for (std::int64_t sample = 0; sample < targets.size(); ++sample) {
    if (e.node.has("ignore_index") && targets[sample] == static_cast<double>(e.node.integer("ignore_index")))
      continue;
    const double* first = &logits.data[sample / inner * classes * inner + sample % inner];
    double top = -HUGE_VAL;
    for (std::int64_t i = 0; i < classes; ++i) top = loops::maximum(top, first[i * inner]);
    double sum = 0;
    for (std::int64_t i = 0; i < classes; ++i) sum += std::exp(first[i * inner] - top);
    const std::int64_t target = loops::checked_index(targets[sample], classes, e.node.place);
    const double weight = e.in.size() > 2 ? e.in[2]->data[target] : 1;
    const double chosen = first[target * inner];
    e.y().data[0] -= weight * (e.node.integer("normalises") != 0 ? chosen - top - std::log(sum) : chosen);
    total_weight += weight;
  }
  if (e.node.text("reduction") == "mean") e.y().data[0] /= total_weight;
  if (e.node.text("reduction") == "none") e.y().data[0] /= static_cast<double>(targets.size());
}

void evaluate_squared_error(const Evaluation& e) {
  for (std::size_t i = 0; i < e.x().data.size(); ++i)
    e.y().data[0] += std::pow(e.x().data[i] - e.in[1]->data[i], 2);
  e.y().data[0] /= static_cast<double>(e.x().data.size());
}

// An optimizer takes a weight, its gradient and its state, and gives the next weight and state.

void evaluate_sgd(const Evaluation& e) {
  const double rate = e.node.real("rate");
  for (std::size_t i = 0; i < e.x().data.size(); ++i) e.y().data[i] = e.x().data[i] - rate * e.in[1]->data[i];
}

void evaluate_momentum(const Evaluation& e) {
  const double rate = e.node.real("rate");
  const double decay = e.node.real("decay");
  for (std::size_t i = 0; i < e.x().data.size(); ++i) {
    e.out[1].data[i] = decay * e.in[2]->data[i] + e.in[1]->data[i];
    e.y().data[i] = e.x().data[i] - rate * e.out[1].data[i];
  }
}

/// Kingma and Ba, "Adam: A Method for Stochastic Optimization", 2015, Algorithm 1.
void evaluate_adam(const Evaluation& e) {
  const double rate = e.node.real("rate");
  const double beta1 = e.node.real("decay");
  const double beta2 = e.node.real("square_decay");
  const double epsilon = e.node.real("epsilon");
  const double weight1 = 1 - std::pow(beta1, e.node.integer("step"));
  const double weight2 = 1 - std::pow(beta2, e.node.integer("step"));
  for (std::size_t i = 0; i < e.x().data.size(); ++i) {
    const double gradient = e.in[1]->data[i];
    const double mean = e.out[1].data[i] = beta1 * e.in[2]->data[i] + (1 - beta1) * gradient;
    const double square = e.out[2].data[i] = beta2 * e.in[3]->data[i] + (1 - beta2) * gradient * gradient;
    e.y().data[i] = e.x().data[i] - rate * (mean / weight1) / (std::sqrt(square / weight2) + epsilon);
  }
}

}  // namespace

OperatorTable step_operators() {
  const auto needs_classes = [](const NeedFlow& flow) {
    flow.require(1, {.index_limit = flow.graph.shape(flow.node.inputs[0])[flow.node.integers("axes")[0]]});
  };
  return {{.name = "CrossEntropy", .evaluate = evaluate_cross_entropy, .needs = needs_classes},
          {.name = "MeanSquaredError", .evaluate = evaluate_squared_error},
          {.name = "Sgd", .evaluate = evaluate_sgd},
          {.name = "Momentum", .evaluate = evaluate_momentum},
          {.name = "Adam", .evaluate = evaluate_adam}};
}

}  // namespace swsim
