// The matricised tensor times Khatri-Rao product: M[i, r] is the sum, over the non-zeros whose index in
// `mode` is i, of the value times U_m[index in m, r] for every other mode m.
#pragma once

#include <memory>

#include "sim/workloads/sparse/row_sums.h"
#include "sim/workloads/sparse/sparse_tensor.h"

namespace swsim::sparse {

/// One matrix for each mode, of its size by the rank.
using Factors = std::vector<Tensor>;

/// The launches of one MTTKRP, as part of a program. The host sorts the non-zeros by `mode`, untimed.
class Mttkrp {
 public:
  Mttkrp(Compiled& compiled, const MatrixTarget& target, std::shared_ptr<const SparseTensor> tensor,
         int mode);

  /// The array that holds M.
  int output() const { return output_; }
  /// The factor of `mode` itself is not used.
  void pack(HostMemory& memory, const Factors& factors) const;

 private:
  MatrixTarget target_;
  std::shared_ptr<const SparseTensor> tensor_;
  std::vector<std::int32_t> order_;  ///< of the non-zeros in memory
  std::vector<int> factors_;         ///< an array for each mode, or -1
  int values_;
  int output_;
};

/// `factors` is called only when data moves.
Compiled compile_mttkrp(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                        int mode, const std::function<Factors()>& factors);

Factors seeded_factors(const Shape& shape, int rank, DataType dtype, std::uint64_t seed);

}  // namespace swsim::sparse
