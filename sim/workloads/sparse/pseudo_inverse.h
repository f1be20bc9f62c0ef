#pragma once

#include "sim/graph/tensor.h"

namespace swsim::sparse {

/// Of a symmetric positive semi-definite matrix. After scaling to a unit diagonal, directions that `type`
/// cannot resolve are left out, so a rank larger than the data supports still gives finite factors.
Tensor pseudo_inverse(const Tensor& matrix, DataType type);

}  // namespace swsim::sparse
