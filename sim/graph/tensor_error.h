// How far a tensor is from the one that was expected.
#pragma once

#include <cstddef>

#include "sim/graph/tensor.h"

namespace swsim {

struct TensorError {
  /// The largest difference. Infinite for another shape, and for a misplaced NaN or infinity.
  double absolute = 0;
  std::size_t at = 0;  ///< the first element that has it
  double scale = 0;    ///< the largest finite magnitude that was expected
};

/// An expected FP32 value past that type's range counts as infinite, since references compute in double.
TensorError tensor_error(const Tensor& got, const Tensor& expected);

/// What `value` becomes in a tensor of that type, apart from rounding.
double representable(double value, DataType type);

double largest_finite_magnitude(const Tensor& tensor);

}  // namespace swsim
