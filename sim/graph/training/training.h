// What a user asks of a training step.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace swsim {

enum class Loss { kCrossEntropy, kMeanSquaredError };
enum class Optimizer { kSgd, kMomentum, kAdam, kNone };

inline constexpr std::array<std::string_view, 2> kLossNames = {"cross-entropy", "mse"};
inline constexpr std::array<std::string_view, 4> kOptimizerNames = {"sgd", "momentum", "adam", "none"};
inline constexpr std::array<std::string_view, 3> kPhaseNames = {"forward", "backward", "update"};

struct Training {
  /// By default cross-entropy, unless the first output is a scalar, which is then the loss itself.
  std::optional<Loss> loss;
  Optimizer optimizer = Optimizer::kSgd;
  std::vector<std::string> frozen;  ///< globs for the weights that get no gradient
  std::optional<double> rate;       ///< of learning
  std::int64_t step = 1;            ///< counted from 1; it seeds Dropout and corrects Adam's bias

  double learning_rate() const { return rate.value_or(optimizer == Optimizer::kAdam ? 0.001 : 0.01); }
};

}  // namespace swsim
