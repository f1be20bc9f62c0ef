#include "sim/workloads/sparse/reference.h"

#include <cmath>

#include "sim/workloads/sparse/pseudo_inverse.h"

namespace swsim::sparse {
namespace {

double column_dot(const Tensor& matrix, std::int64_t a, std::int64_t b) {
  const std::int64_t rank = matrix.shape[1];
  double sum = 0;
  for (std::int64_t i = 0; i < matrix.shape[0]; ++i)
    sum += matrix.data[i * rank + a] * matrix.data[i * rank + b];
  return sum;
}

Tensor normal_matrix(const Factors& factors, std::size_t mode) {
  const std::int64_t rank = factors[0].shape[1];
  Tensor normal{factors[0].type, {rank, rank}, std::vector<double>(rank * rank, 1.0)};
  for (std::size_t m = 0; m < factors.size(); ++m) {
    if (m == mode) continue;
    for (std::int64_t i = 0; i < rank * rank; ++i)
      normal.data[i] *= column_dot(factors[m], i / rank, i % rank);
  }
  return normal;
}

Tensor times_square(const Tensor& matrix, const Tensor& square) {
  const std::int64_t rank = square.shape[0];
  Tensor product{matrix.type, matrix.shape, std::vector<double>(matrix.data.size())};
  for (std::int64_t i = 0; i < matrix.shape[0]; ++i) {
    for (std::int64_t k = 0; k < rank; ++k) {
      for (std::int64_t r = 0; r < rank; ++r) {
        product.data[i * rank + r] += matrix.data[i * rank + k] * square.data[k * rank + r];
      }
    }
  }
  return product;
}

/// Returns the lengths that the columns had.
std::vector<double> scale_to_unit_columns(Tensor& matrix) {
  const std::int64_t rank = matrix.shape[1];
  std::vector<double> lengths(rank);
  for (std::int64_t r = 0; r < rank; ++r) {
    lengths[r] = std::sqrt(column_dot(matrix, r, r));
    if (lengths[r] == 0) continue;
    for (std::int64_t i = 0; i < matrix.shape[0]; ++i) matrix.data[i * rank + r] /= lengths[r];
  }
  return lengths;
}

}  // namespace

Tensor mttkrp_reference(const SparseTensor& tensor, const Factors& factors, int mode) {
  const std::int64_t rank = factors[0].shape[1];
  Tensor result{factors[0].type, {tensor.shape[mode], rank}, std::vector<double>(tensor.shape[mode] * rank)};
  for (std::int64_t n = 0; n < tensor.nonzeros(); ++n) {
    for (std::int64_t r = 0; r < rank; ++r) {
      double term = tensor.values[n];
      for (int m = 0; m < tensor.order(); ++m) {
        if (m != mode) term *= factors[m].data[tensor.index(n, m) * rank + r];
      }
      result.data[tensor.index(n, mode) * rank + r] += term;
    }
  }
  return result;
}

Decomposition als_iteration_reference(const SparseTensor& tensor, Factors factors) {
  std::vector<double> weights;
  for (int mode = 0; mode < tensor.order(); ++mode) {
    factors[mode] = times_square(mttkrp_reference(tensor, factors, mode),
                                 pseudo_inverse(normal_matrix(factors, mode), factors[mode].type));
    weights = scale_to_unit_columns(factors[mode]);
  }
  return {weights, std::move(factors)};
}

}  // namespace swsim::sparse
