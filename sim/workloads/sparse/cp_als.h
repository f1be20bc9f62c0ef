// The canonical polyadic decomposition by alternating least squares. Everything whose size grows with the
// tensor runs on the chip; the host inverts one rank-by-rank matrix a step and decides when to stop.
#pragma once

#include "sim/workloads/sparse/mttkrp.h"

namespace swsim::sparse {

struct CpAlsOptions {
  double tolerance = 1e-4;  ///< stop when the fit changes by less
  int max_iterations = 100;
};

/// The tensor is about the sum over r of weights[r] times the outer product of column r of each factor.
struct Decomposition {
  std::vector<double> weights;
  Factors factors;  ///< columns of unit length
};

struct CpAlsResult {
  Decomposition model;  ///< largest weight first
  double fit = 0;       ///< 1 - |X - model| / |X|
  int iterations = 0;
  bool converged = false;
  Factors before_last_iteration;  ///< with their columns in the model's order
};

/// Runs a program, moving data, and returns its outputs.
using Execute = std::function<std::vector<Tensor>(const Compiled&)>;

CpAlsResult cp_als(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                   Factors start, const CpAlsOptions& options, const Execute& execute);

/// The program that updates one mode, without `pack`.
Compiled compile_als_step(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                          int mode);

/// U_n[i][r] = 1 + (i + shifts[n][r]) mod size_n, a start that other packages can reproduce.
Factors shifted_factors(const Shape& shape, const std::vector<std::vector<std::int64_t>>& shifts,
                        DataType dtype);

}  // namespace swsim::sparse
