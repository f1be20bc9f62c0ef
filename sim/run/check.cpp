#include "sim/run/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/graph/tensor_error.h"

namespace swsim {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// In 16 bits every tensor that a kernel writes is rounded, and the reference's are not. Those limits are
/// about ten times the error of one rounding.
double limit_of(DataType dtype) {
  if (is_half(dtype)) return dtype == DataType::kF16 ? 5e-3 : 4e-2;
  return dtype == DataType::kF32 ? 1e-4 : 1e-10;
}

void note_error(CheckResult& result, double error, bool allowed, const std::string& where) {
  if (!allowed && (result.passed || error > result.max_error)) result.worst = where;
  result.passed = result.passed && allowed;
  result.max_error = std::max(result.max_error, error);
}

void check_output(CheckResult& result, std::size_t index, const Tensor& got, const Tensor& expected) {
  if (got.shape != expected.shape || got.data.size() != expected.data.size()) {
    note_error(result, kInfinity, false,
               fmt::format("output {} has the shape [{}], and the reference [{}]", index,
                           fmt::join(got.shape, ", "), fmt::join(expected.shape, ", ")));
    return;
  }
  const auto [worst, worst_at, scale] = tensor_error(got, expected);
  if (worst == 0) return;
  const double error = scale > 0 ? worst / scale : worst;
  note_error(result, error, is_floating(expected.type) && error <= result.limit,
             fmt::format("element {} of output {} is {}, and the reference gives {}", worst_at, index,
                         got.data[worst_at], expected.data[worst_at]));
}

/// The least and the greatest value that each element of an output has had in any evaluation.
struct Spread {
  explicit Spread(const Tensor& reference) : low(reference.data), high(reference.data) {}

  void include(const Tensor& other) {
    for (std::size_t i = 0; i < low.size(); ++i) {
      if (!std::isfinite(other.data[i])) continue;
      low[i] = std::min(low[i], other.data[i]);
      high[i] = std::max(high[i], other.data[i]);
    }
  }

  /// Whether rounding explains this value. A few trials need not have found the extremes of a real number.
  bool holds(std::size_t i, double value, DataType type) const {
    const double margin = is_floating(type) ? (high[i] - low[i]) / 2 : 0;
    return value >= low[i] - margin && value <= high[i] + margin;
  }

  std::vector<double> low;
  std::vector<double> high;
};

}  // namespace

CheckResult check_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& reference,
                          DataType dtype) {
  CheckResult result{.limit = limit_of(dtype)};
  if (outputs.size() != reference.size()) {
    note_error(
        result, kInfinity, false,
        fmt::format("the chip gave {} outputs, and the reference {}", outputs.size(), reference.size()));
    return result;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) check_output(result, i, outputs[i], reference[i]);
  return result;
}

std::optional<std::string> allow_for_rounding(CheckResult& check, const std::vector<Tensor>& outputs,
                                              const std::vector<Tensor>& reference, Runnable& workload) {
  constexpr int kMostTrials = 16;
  if (check.passed || !std::isfinite(check.max_error)) return std::nullopt;
  std::vector<Spread> spreads(reference.begin(), reference.end());
  for (int trial = 0; trial < kMostTrials; ++trial) {
    const std::vector<Tensor> disturbed = workload.disturbed_reference(trial);
    for (std::size_t i = 0; i < disturbed.size(); ++i) spreads[i].include(disturbed[i]);
    if (trial % 2 == 0) continue;
    std::vector<Tensor> excused = outputs;
    std::int64_t count = 0;
    std::int64_t failures = 0;
    for (std::size_t i = 0; i < excused.size(); ++i) {
      const DataType type = reference[i].type;
      const double limit = is_floating(type) ? check.limit * largest_finite_magnitude(reference[i]) : 0;
      for (std::size_t at = 0; at < excused[i].data.size(); ++at) {
        double& value = excused[i].data[at];
        if (!(std::abs(value - representable(reference[i].data[at], type)) > limit)) continue;
        const bool explained = spreads[i].holds(at, value, type);
        ++(explained ? count : failures);
        if (explained) value = reference[i].data[at];
      }
    }
    // A run that is simply wrong is not worth more evaluations.
    if (trial >= 3 && failures > count) break;
    if (failures > 0) continue;
    const std::string first = check.worst;
    check = check_outputs(excused, reference, workload.info().dtype);
    return fmt::format(
        "{} elements are off by more than the limit, but by no more than rounding errors move the reference "
        "there, so they pass: {}",
        count, first);
  }
  return std::nullopt;
}

std::vector<std::string> reference_warnings(const std::vector<Tensor>& reference) {
  std::vector<std::string> warnings;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    const Tensor& output = reference[i];
    const bool finite = std::all_of(output.data.begin(), output.data.end(), [&](double value) {
      return std::isfinite(representable(value, output.type));
    });
    const bool zero = !output.data.empty() && largest_finite_magnitude(output) == 0;
    if (!finite || zero) {
      warnings.push_back(fmt::format("the reference for output {} is {}, so the check is weak", i,
                                     finite ? "all zero" : "not finite"));
    }
  }
  return warnings;
}

void add_gradient_check(CheckResult& check, const std::optional<GradientCheck>& gradients) {
  check.gradients = gradients;
  if (!gradients || gradients->error <= gradients->limit || !check.passed) return;
  check.passed = false;
  check.worst = gradients->worst;
}

}  // namespace swsim
