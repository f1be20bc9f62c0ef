#include "sim/run/ranges.h"

#include <algorithm>

namespace swsim {
namespace {

Bounds widened(const std::vector<double>& values, double factor) {
  const auto [low, high] = std::ranges::minmax(values);
  return {low / factor, high * factor};
}

}  // namespace

double time_ratio(double base, double fused) {
  return base == fused ? 1 : base / fused;
}

Bounds seconds_range(const Uncertainty& run) {
  return widened(run.seconds, run.widening);
}

Bounds speedup_range(const Uncertainty& base, const Uncertainty& fused) {
  // Equal times on every chip come from one program, which is as fast as itself on silicon too.
  if (base.seconds == fused.seconds) return {1, 1};
  std::vector<double> ratios(base.seconds.size());
  for (std::size_t chip = 0; chip < ratios.size(); ++chip)
    ratios[chip] = time_ratio(base.seconds[chip], fused.seconds.at(chip));
  return widened(ratios, fused.speedup_widening);
}

}  // namespace swsim
