#include "sim/graph/training/differences.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sim/graph/operators.h"
#include "sim/graph/reference.h"

namespace swsim {
namespace {

/// Of the reference's operations, over all directions.
constexpr double kMostWork = 4e9;
/// As a share of a weight's typical size.
constexpr std::array kStepLengths = {1e-6, 1e-8, 1e-4};
/// A gradient that should be zero is measured against this share of the average one.
constexpr double kLeastLength = 0.1;
/// And if all should be, against this share of the loss.
constexpr double kLeastSlope = 1e-4;

double length_of(const Tensor& tensor) {
  return std::sqrt(std::inner_product(tensor.data.begin(), tensor.data.end(), tensor.data.begin(), 0.0));
}

/// Adds `distance` to each element, or takes it away, as the seed has it.
void move_along(Tensor& tensor, ValueId seed, double distance) {
  std::mt19937 random(seed);
  for (double& item : tensor.data) item += random() % 2 == 0 ? distance : -distance;
}

class Slopes {
 public:
  Slopes(const Graph& graph, const TrainingStep& step, const ValueSource& values,
         const std::vector<Tensor>& outputs)
      : forward_(graph), values_(values), least_square_(std::pow(kLeastSlope * outputs[0].data[0], 2)) {
    std::erase_if(forward_.nodes, [](const Node& node) { return phase_of(node) != kPhaseNames[0]; });
    forward_.outputs.resize(1);
    forward_.dtype = DataType::kF64;
    for (Value& value : forward_.values) value.type = is_floating(value.type) ? DataType::kF64 : value.type;
    for (std::size_t i = 0; i < step.weights.size(); ++i) {
      const Tensor& gradient = outputs[1 + i];
      const double typical = length_of(*values(step.weights[i])) / std::sqrt(gradient.data.size());
      const double scale = typical > 0 ? typical : 0.1;
      Tensor direction{.data = std::vector<double>(gradient.data.size())};
      move_along(direction, step.weights[i], scale);
      const double slope =
          std::inner_product(gradient.data.begin(), gradient.data.end(), direction.data.begin(), 0.0);
      weights_.push_back({step.weights[i], scale, slope, std::pow(scale * length_of(gradient), 2)});
      least_square_ += weights_.back().square * kLeastLength * kLeastLength / std::ssize(step.weights);
    }
  }

  std::int64_t directions() const {
    auto work = static_cast<double>(graph_macs(forward_));
    for (const Node& node : forward_.nodes) {
      constexpr double kWorkPerElement = 32;
      work += kWorkPerElement * element_count(forward_.shape(*std::ranges::max_element(node.outputs)));
    }
    return std::clamp<std::int64_t>(std::llround(kMostWork / 2 / work), 1, std::ssize(weights_));
  }

  /// Moves every `stride`th weight from `first` on.
  SlopeError check(std::int64_t first, std::int64_t stride, double enough) const {
    std::map<ValueId, double> scales;
    double slope = 0;
    double square = least_square_;
    for (std::int64_t i = first; i < weights_.size(); i += stride) {
      scales[weights_[i].id] = weights_[i].scale;
      slope += weights_[i].slope;
      square += weights_[i].square;
    }
    double closest = NAN;
    const auto error_of = [&](double found) {
      const double apart = std::abs(found - slope);
      return std::isnan(apart) ? HUGE_VAL : square > 0 ? apart / std::sqrt(square) : apart;
    };
    for (const double length : kStepLengths) {
      const double found = (loss(scales, length) - loss(scales, -length)) / (2 * length);
      if (error_of(found) <= error_of(closest)) closest = found;
      if (error_of(closest) <= enough) break;
    }
    return {error_of(closest),
            fmt::format(
                "along a direction in '{}'{}, the gradients give a slope of {}, and finite differences {}",
                forward_.values[weights_[first].id].name, scales.size() > 1 ? " and other weights" : "",
                slope, closest)};
  }

 private:
  struct Weight {
    ValueId id;
    double scale;   ///< of its direction's elements
    double slope;   ///< that its gradient gives along that
    double square;  ///< the mean of that slope's square over all directions
  };

  double loss(const std::map<ValueId, double>& scales, double length) const {
    const ValueSource moved = [&](ValueId id) -> std::shared_ptr<const Tensor> {
      auto tensor = std::make_shared<Tensor>(*values_(id));
      tensor->type = forward_.type(id);
      if (scales.contains(id)) move_along(*tensor, id, scales.at(id) * length);
      return tensor;
    };
    return evaluate_reference(forward_, moved)[0].data[0];
  }

  Graph forward_;
  const ValueSource& values_;
  std::vector<Weight> weights_;
  double least_square_;
};

}  // namespace

std::pair<Graph, ValueSource> around_gradients(const Graph& graph, const TrainingStep& step,
                                               const ValueSource& values,
                                               const std::vector<Tensor>& outputs) {
  Graph around = graph;
  std::erase_if(around.nodes, [](const Node& node) { return phase_of(node) == kPhaseNames[1]; });
  std::map<ValueId, const Tensor*> gradients;
  for (std::size_t i = 1; i <= step.weights.size(); ++i) gradients[graph.outputs[i]] = &outputs[i];
  return {around, [=](ValueId id) {
            return gradients.contains(id) ? std::make_shared<const Tensor>(*gradients.at(id)) : values(id);
          }};
}

SlopeError check_slopes(const Graph& graph, const TrainingStep& step, const ValueSource& values,
                        const std::vector<Tensor>& outputs, double enough) {
  const Slopes slopes(graph, step, values, outputs);
  const std::int64_t directions = slopes.directions();
  SlopeError worst;
  for (std::int64_t first = 0; first < directions; ++first) {
    const SlopeError found = slopes.check(first, directions, enough);
    if (found.error >= worst.error) worst = found;
  }
  return worst;
}

}  // namespace swsim
