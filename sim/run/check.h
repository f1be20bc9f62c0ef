// Holds the chip's outputs against the reference evaluation.
#pragma once

#include <string>
#include <vector>

#include "sim/run/result.h"

namespace swsim {

/// Floating outputs may differ by 1e-4 (FP32) or 1e-10 (FP64) of their largest magnitude. Integers, Booleans,
/// infinities and NaNs must be the same.
CheckResult check_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& reference,
                          DataType dtype);

/// Says which reference outputs are all zero or not finite, since agreeing with those proves little.
std::vector<std::string> reference_warnings(const std::vector<Tensor>& reference);

}  // namespace swsim
