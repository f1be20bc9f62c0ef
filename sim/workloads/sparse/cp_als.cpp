#include "sim/workloads/sparse/cp_als.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/base/error.h"
#include "sim/workloads/handwritten.h"
#include "sim/workloads/sparse/factor_update.h"
#include "sim/workloads/sparse/pseudo_inverse.h"

namespace swsim::sparse {
namespace {

/// One mode's program. Its outputs are the new factor and its Gram matrix.
class AlsStep {
 public:
  AlsStep(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor, int mode)
      : mttkrp_(compiled_, target, tensor, mode),
        arrays_(add_factor_update(compiled_, target, mode, mttkrp_.output(), tensor->shape[mode])) {
    compiled_.unpack = [target, arrays = arrays_, rows = tensor->shape[mode]](const HostMemory& memory) {
      return std::vector<Tensor>{target.read(memory, arrays.factor, rows),
                                 target.read(memory, arrays.gram, target.rank)};
    };
  }

  const Compiled& compiled() const { return compiled_; }

  std::vector<Tensor> run(const MatrixTarget& target, const Factors& factors, const Tensor& solver,
                          const Execute& execute) {
    compiled_.pack = [&](HostMemory& memory) {
      mttkrp_.pack(memory, factors);
      target.write(memory, arrays_.solver, solver);
    };
    std::vector<Tensor> outputs = execute(compiled_);
    compiled_.pack = nullptr;
    return outputs;
  }

 private:
  Compiled compiled_;
  Mttkrp mttkrp_;
  FactorUpdate arrays_;
};

Tensor initial_gram(const Tensor& factor) {
  const std::int64_t rank = factor.shape[1];
  Tensor gram{factor.type, {rank, rank}, std::vector<double>(rank * rank)};
  for (const double* row = factor.data.data(); row != factor.data.data() + factor.data.size(); row += rank) {
    for (std::int64_t i = 0; i < rank * rank; ++i) gram.data[i] += row[i / rank] * row[i % rank];
  }
  return gram;
}

/// The element-wise product of all but number `skipped`.
Tensor hadamard(const std::vector<Tensor>& grams, int skipped) {
  Tensor product{grams[0].type, grams[0].shape, std::vector<double>(grams[0].data.size(), 1.0)};
  for (int m = 0; m < static_cast<int>(grams.size()); ++m) {
    if (m == skipped) continue;
    std::transform(product.data.begin(), product.data.end(), grams[m].data.begin(), product.data.begin(),
                   std::multiplies<>());
  }
  return product;
}

/// A least-squares model is orthogonal to its residual, so the Gram matrices alone give the fit.
double fit_from_grams(const std::vector<Tensor>& grams, double tensor_squared) {
  const Tensor product = hadamard(grams, -1);
  const double model_squared = std::accumulate(product.data.begin(), product.data.end(), 0.0);
  return 1 - std::sqrt(std::max(0.0, 1 - model_squared / tensor_squared));
}

/// Column r of the result is column order[r] of `matrix`, divided by its entry in `lengths` unless that is 0.
Tensor rearranged(const Tensor& matrix, const std::vector<int>& order, const std::vector<double>& lengths) {
  Tensor result = matrix;
  for (std::size_t i = 0; i < result.data.size(); ++i) {
    const std::size_t r = i % order.size();
    const double length = lengths[order[r]];
    result.data[i] = matrix.data[i - r + order[r]] / (length > 0 ? length : 1);
  }
  return result;
}

/// ALS does not depend on the scale of a column, so lengths are taken out only at the end.
void normalise(CpAlsResult& result, const Factors& factors, const std::vector<Tensor>& grams, int rank) {
  std::vector<std::vector<double>> lengths(grams.size(), std::vector<double>(rank));
  std::vector<double> weights(rank, 1.0);
  for (std::size_t m = 0; m < grams.size(); ++m) {
    for (int r = 0; r < rank; ++r) weights[r] *= lengths[m][r] = std::sqrt(grams[m].data[r * rank + r]);
  }
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return weights[a] > weights[b]; });
  for (const int r : order) result.model.weights.push_back(weights[r]);
  for (std::size_t m = 0; m < factors.size(); ++m) {
    result.model.factors.push_back(rearranged(factors[m], order, lengths[m]));
    result.before_last_iteration[m] =
        rearranged(result.before_last_iteration[m], order, std::vector<double>(rank, 1));
  }
}

}  // namespace

CpAlsResult cp_als(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                   Factors start, const CpAlsOptions& options, const Execute& execute) {
  const double tensor_squared = squared_norm(*tensor);
  if (tensor_squared == 0) throw InputError("cp_als", "the tensor is all zero, so it has no fit");
  Factors factors = std::move(start);
  std::vector<AlsStep> steps;
  std::vector<Tensor> grams;
  for (int mode = 0; mode < tensor->order(); ++mode) {
    steps.emplace_back(target, tensor, mode);
    grams.push_back(initial_gram(factors[mode]));
  }
  CpAlsResult result;
  while (!result.converged && result.iterations < options.max_iterations) {
    result.before_last_iteration = factors;
    for (int mode = 0; mode < tensor->order(); ++mode) {
      const Tensor solver = pseudo_inverse(hadamard(grams, mode), target.dtype);
      std::vector<Tensor> outputs = steps[mode].run(target, factors, solver, execute);
      factors[mode] = std::move(outputs[0]);
      grams[mode] = std::move(outputs[1]);
    }
    const double fit = fit_from_grams(grams, tensor_squared);
    const auto& last = grams.back().data;
    if (!std::isfinite(tensor_squared + std::accumulate(last.begin(), last.end(), 0.0))) {
      throw InputError("cp_als", "the factors overflow the data type; scale the tensor's values down");
    }
    result.converged = result.iterations > 0 && std::abs(fit - result.fit) < options.tolerance;
    result.fit = fit;
    ++result.iterations;
  }
  normalise(result, factors, grams, target.rank);
  return result;
}

Compiled compile_als_step(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                          int mode) {
  return AlsStep(target, tensor, mode).compiled();
}

Factors shifted_factors(const Shape& shape, const std::vector<std::vector<std::int64_t>>& shifts,
                        DataType dtype) {
  const auto rank = static_cast<std::int64_t>(shifts[0].size());
  Factors factors = seeded_factors(shape, static_cast<int>(rank), dtype, 0);
  for (std::size_t m = 0; m < shape.size(); ++m) {
    for (std::int64_t i = 0; i < shape[m] * rank; ++i) {
      factors[m].data[i] = static_cast<double>(1 + (i / rank + shifts[m][i % rank]) % shape[m]);
    }
  }
  return factors;
}

}  // namespace swsim::sparse
