#include "sim/workloads/sparse/pseudo_inverse.h"

#include <Eigen/Eigenvalues>

namespace swsim::sparse {

Tensor pseudo_inverse(const Tensor& matrix, DataType type) {
  const Eigen::Index n = matrix.shape[0];
  std::vector<double> scale(n);
  for (Eigen::Index i = 0; i < n; ++i) {
    const double diagonal = matrix.data[i * n + i];
    scale[i] = diagonal > 0 ? 1 / std::sqrt(diagonal) : 0;
  }
  Eigen::MatrixXd scaled(n, n);
  for (Eigen::Index i = 0; i < n; ++i) {
    for (Eigen::Index j = 0; j < n; ++j) scaled(i, j) = matrix.data[i * n + j] * scale[i] * scale[j];
  }
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(scaled);
  const double smallest = solver.eigenvalues()(n - 1) * (type == DataType::kF32 ? 1e-6 : 1e-12);

  Tensor inverse{type, matrix.shape, std::vector<double>(n * n)};
  for (Eigen::Index k = 0; k < n; ++k) {
    const double value = solver.eigenvalues()(k);
    if (value <= smallest) continue;
    const double* vector = &solver.eigenvectors().coeffRef(0, k);
    for (Eigen::Index i = 0; i < n; ++i) {
      for (Eigen::Index j = 0; j < n; ++j)
        inverse.data[i * n + j] += vector[i] * scale[i] * vector[j] * scale[j] / value;
    }
  }
  return inverse;
}

}  // namespace swsim::sparse
