#include "sim/run/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "sim/graph/tensor_error.h"

namespace swsim {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

}  // namespace

CheckResult check_outputs(const std::vector<Tensor>& outputs, const std::vector<Tensor>& reference,
                          DataType dtype) {
  CheckResult result{.limit = dtype == DataType::kF32 ? 1e-4 : 1e-10};
  if (outputs.size() != reference.size()) {
    note_error(
        result, kInfinity, false,
        fmt::format("the chip gave {} outputs, and the reference {}", outputs.size(), reference.size()));
    return result;
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) check_output(result, i, outputs[i], reference[i]);
  return result;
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

}  // namespace swsim
