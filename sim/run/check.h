// Holds the chip's outputs against the reference evaluation.
#pragma once

#include <string>
#include <vector>

#include "sim/run/result.h"

namespace swsim {

/// Floating outputs may differ by 1e-10 (FP64), 1e-4 (FP32), 5e-3 (FP16) or 4e-2 (BF16) of their largest
/// magnitude. Integers, Booleans, infinities and NaNs must be the same.
CheckResult check_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& reference,
                          DataType dtype);

/// For a check that has failed: takes out of each difference what rounding explains, as shown by the spread
/// of Runnable::disturbed_reference, and returns a notice if the check then passes.
std::optional<std::string> allow_for_rounding(CheckResult& check, const std::vector<Tensor>& outputs,
                                              const std::vector<Tensor>& reference, Runnable& workload);

/// Says which reference outputs are all zero or not finite, since agreeing with those proves little.
std::vector<std::string> reference_warnings(const std::vector<Tensor>& reference);

void add_gradient_check(CheckResult& check, const std::optional<GradientCheck>& gradients);

}  // namespace swsim
