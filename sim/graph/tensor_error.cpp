#include "sim/graph/tensor_error.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace swsim {
namespace {

double element_error(double got, double expected) {
  if (got == expected || (std::isnan(got) && std::isnan(expected))) return 0;
  return std::isfinite(got) && std::isfinite(expected) ? std::abs(got - expected) : HUGE_VAL;
}

}  // namespace

double representable(double value, DataType type) {
  const bool overflows = type == DataType::kF32 && std::abs(value) > std::numeric_limits<float>::max();
  return overflows ? std::copysign(HUGE_VAL, value) : value;
}

double largest_finite_magnitude(const Tensor& tensor) {
  double largest = 0;
  for (const double value : tensor.data) {
    if (std::isfinite(representable(value, tensor.type))) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

TensorError tensor_error(const Tensor& got, const Tensor& expected) {
  TensorError error{.scale = largest_finite_magnitude(expected)};
  if (got.shape != expected.shape || got.data.size() != expected.data.size())
    return {HUGE_VAL, 0, error.scale};
  for (std::size_t i = 0; i < got.data.size(); ++i) {
    const double apart = element_error(got.data[i], representable(expected.data[i], expected.type));
    if (apart > error.absolute) error = {apart, i, error.scale};
  }
  return error;
}

}  // namespace swsim
