#pragma once

#include "sim/workloads/sparse/row_sums.h"

namespace swsim::sparse {

/// The arrays of the dense half of an ALS step: U = M S, and G = U' U. S and G are rank by rank.
struct FactorUpdate {
  int solver;  ///< S, for the host to fill
  int factor;  ///< U
  int gram;    ///< G
};

/// Adds the launches that compute U and G from the array `m`. If S and G do not fit LDM, the `dma` mapping
/// leaves them in main memory, as `direct` does.
FactorUpdate add_factor_update(Compiled& compiled, const MatrixTarget& target, int mode, int m,
                               std::int64_t rows);

}  // namespace swsim::sparse
