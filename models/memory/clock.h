#pragma once

#include <cmath>
#include <cstdint>

#include "models/config/config.h"

namespace swsim {

/// Time in SystemC's default resolution, the picosecond: `sc_time::from_value(ticks)`.
using Ticks = std::int64_t;

/// Converts to and from ticks. The period is rounded to a whole tick, and durations in seconds are scaled
/// with it, so that they keep their length in cycles.
class Clock {
 public:
  explicit Clock(const Config& config) : hertz_(config.clock), period_(std::llround(1e12 / config.clock)) {}

  Ticks ticks(Cycles cycles) const { return cycles * period_; }
  Ticks from_cycles(double cycles) const { return static_cast<Ticks>(std::ceil(cycles * period_ - 1e-6)); }
  Ticks from_seconds(double seconds) const { return from_cycles(seconds * hertz_); }
  /// The first cycle that starts at or after `ticks`.
  Cycles cycles(Ticks ticks) const { return ceil_div(ticks, period_); }

 private:
  double hertz_;
  Ticks period_;
};

}  // namespace swsim
