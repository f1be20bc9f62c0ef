#include "sim/compiler/fusion/doubt.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace swsim::compiler {
namespace {

/// About the model's worst error for one kernel on an odd chip.
constexpr double kDoubt = 0.35;
/// The FMAs of products are only counted, so they err by this share of that.
constexpr double kFmaShare = 0.15;

/// For each value of `key`, the cycles that are hard to predict in the first's kernels less those in the
/// second's.
std::map<double, double> differences(const Forecast& first, const Forecast& second, double Estimate::*key) {
  std::map<double, double> cycles;
  for (const Estimate& kernel : first.kernels) cycles[kernel.*key] += hard_to_predict(kernel);
  for (const Estimate& kernel : second.kernels) cycles[kernel.*key] -= hard_to_predict(kernel);
  std::erase_if(cycles, [](const auto& entry) { return std::abs(entry.second) < 1; });
  return cycles;
}

}  // namespace

double hard_to_predict(const Estimate& kernel) {
  return kernel.cycles - (1 - kFmaShare) * kernel.fma;
}

bool are_alike(const Forecast& first, const Forecast& second) {
  return differences(first, second, &Estimate::cycles).empty();
}

double share_in_doubt(const Forecast& first, const Forecast& second) {
  double own = 0;
  for (const auto& entry : differences(first, second, &Estimate::cycles)) own += std::max(entry.second, 0.0);
  return own / first.cycles;
}

bool is_surely_faster(const Forecast& first, const Forecast& second) {
  // Kernels with the same transfers err alike, and others independently.
  double squares = 0;
  for (const auto& entry : differences(first, second, &Estimate::dma)) squares += entry.second * entry.second;
  return second.cycles - first.cycles > kDoubt * std::sqrt(squares);
}

}  // namespace swsim::compiler
