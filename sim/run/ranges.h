// From a result's times on an ensemble to ranges that should hold nine measurements in ten.
#pragma once

#include "sim/run/result.h"

namespace swsim {

struct Bounds {
  double low = 0;
  double high = 0;
};

/// 1 for equal times, even if they are 0.
double time_ratio(double base, double fused);

Bounds seconds_range(const Uncertainty& run);

/// Both are from one ensemble.
Bounds speedup_range(const Uncertainty& base, const Uncertainty& fused);

}  // namespace swsim
