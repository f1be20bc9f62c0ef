// Plain loops for `--check`. They share no code with the kernels.
#pragma once

#include "sim/workloads/sparse/cp_als.h"

namespace swsim::sparse {

Tensor mttkrp_reference(const SparseTensor& tensor, const Factors& factors, int mode);

/// One iteration of ALS over all modes, as textbooks give it. Columns keep their order.
Decomposition als_iteration_reference(const SparseTensor& tensor, Factors factors);

}  // namespace swsim::sparse
