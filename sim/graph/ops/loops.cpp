#include "sim/graph/ops/loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "sim/graph/limits.h"

namespace swsim::loops {

std::int64_t size_of_axes(const Shape& shape, std::size_t first, std::size_t last) {
  std::int64_t size = 1;
  for (std::size_t axis = first; axis < last; ++axis) size *= shape[axis];
  return size;
}

std::int64_t size_from(const Shape& shape, std::size_t first) {
  return size_of_axes(shape, first, shape.size());
}

Ints sequence(std::int64_t first, std::int64_t last) {
  Ints items;
  for (std::int64_t item = first; item < last; ++item) items.push_back(item);
  return items;
}

Ints broadcast_strides(const Shape& from, std::size_t rank) {
  Ints strides(rank);
  // Axes beyond `rank` have size 1, as in a Clip bound of shape [1] on a scalar.
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1) strides[rank - from.size() + axis] = size_from(from, axis + 1);
  }
  return strides;
}

void broadcast_into(Tensor& y, const Tensor& x) {
  combine_into(y, x, [](double, double b) { return b; });
}

void combine_into(Tensor& y, const Tensor& x, BinaryFunction f) {
  walk(y.shape, broadcast_strides(x.shape, y.shape.size()),
       [&](std::int64_t i, std::int64_t offset) { y.data[i] = f(y.data[i], x.data[offset]); });
}

Tensor reduce(const Tensor& x, const Ints& axes, double start, BinaryFunction f) {
  Tensor y{x.type, x.shape, {}};
  for (const std::int64_t axis : axes) y.shape[axis] = 1;
  y.data.assign(element_count(y.shape), start);
  walk(x.shape, broadcast_strides(y.shape, x.shape.size()),
       [&](std::int64_t i, std::int64_t offset) { y.data[offset] = f(y.data[offset], x.data[i]); });
  return y;
}

Tensor mean(const Tensor& x, const Ints& axes) {
  Tensor y = reduce(x, axes, 0, add);
  const double count = static_cast<double>(x.data.size()) / static_cast<double>(y.data.size());
  for (double& item : y.data) item /= count;
  return y;
}

std::vector<double> transpose(const std::vector<double>& data, const Shape& shape, const Ints& permutation) {
  Shape permuted;
  Ints strides;
  for (const std::int64_t axis : permutation) {
    permuted.push_back(shape[axis]);
    strides.push_back(size_from(shape, axis + 1));
  }
  std::vector<double> result(data.size());
  walk(permuted, strides, [&](std::int64_t i, std::int64_t offset) { result[i] = data[offset]; });
  return result;
}

Tensor take(const Tensor& x, int axis, const Ints& indices, double fill) {
  Shape shape = x.shape;
  shape[axis] = std::ssize(indices);
  check_shape(shape, "the reference evaluation");
  Tensor y = allocate_tensor(x.type, shape, "of the reference evaluation");
  const std::int64_t outer = size_of_axes(x.shape, 0, axis);
  const std::int64_t inner = size_from(x.shape, axis + 1);
  auto to = y.data.begin();
  for (std::int64_t o = 0; o < outer && !y.data.empty(); ++o) {
    for (const std::int64_t index : indices) {
      to = index < 0 ? std::fill_n(to, inner, fill)
                     : std::copy_n(x.data.begin() + (o * x.shape[axis] + index) * inner, inner, to);
    }
  }
  return y;
}

std::int64_t checked_index(double index, std::int64_t size, const std::string& place) {
  if (!(index >= static_cast<double>(-size) && index < static_cast<double>(size)))
    throw InputError(place, fmt::format("index {} is out of range for an axis of size {}", index, size));
  return static_cast<std::int64_t>(index) + (index < 0 ? size : 0);
}

namespace {

using Four [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;

/// Rows of c, of which four columns at a time stay in the host's registers over `depth` terms.
template <int kRows>
[[gnu::always_inline]] inline void add_rows(std::int64_t n, std::int64_t depth, const double* a,
                                            std::int64_t a_stride, const double* b, double* c,
                                            std::int64_t c_stride) {
  std::int64_t j = 0;
  for (; j + 4 <= n; j += 4) {
    Four sums[kRows] = {};
    for (std::int64_t p = 0; p < depth; ++p) {
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i)
        sums[i] += a[i * a_stride + p] * *reinterpret_cast<const Four*>(b + p * n + j);
    }
    for (int i = 0; i < kRows; ++i) *reinterpret_cast<Four*>(c + i * c_stride + j) += sums[i];
  }
  for (; j < n; ++j) {
    for (int i = 0; i < kRows; ++i) {
      double sum = 0;
      for (std::int64_t p = 0; p < depth; ++p) sum += a[i * a_stride + p] * b[p * n + j];
      c[i * c_stride + j] += sum;
    }
  }
}

}  // namespace

// Without FMA, so that every host gives the same bits.
#if defined(__x86_64__)
[[gnu::target_clones("avx2", "default")]]
#endif
void multiply_add(std::int64_t m, std::int64_t n, std::int64_t k, const double* a, const double* b, double* c,
                  std::int64_t c_stride) {
  // A band of b stays in the host's cache while every row of a passes over it.
  constexpr std::int64_t kBand = 32;
  constexpr int kRows = 8;
  for (std::int64_t band = 0; band < k; band += kBand) {
    const std::int64_t depth = std::min(kBand, k - band);
    std::int64_t i = 0;
    for (; i + kRows <= m; i += kRows)
      add_rows<kRows>(n, depth, a + i * k + band, k, b + band * n, c + i * c_stride, c_stride);
    for (; i < m; ++i) add_rows<1>(n, depth, a + i * k + band, k, b + band * n, c + i * c_stride, c_stride);
  }
}

double add(double a, double b) {
  return a + b;
}

double subtract(double a, double b) {
  return a - b;
}

double multiply(double a, double b) {
  return a * b;
}

double divide(double a, double b) {
  return a / b;
}

double maximum(double a, double b) {
  return a > b || std::isnan(a) ? a : b;
}

double minimum(double a, double b) {
  return a < b || std::isnan(a) ? a : b;
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

double cubic_weight(double a, double distance) {
  if (distance <= 1) return (a + 2) * std::pow(distance, 3) - (a + 3) * std::pow(distance, 2) + 1;
  return distance < 2 ? a * (std::pow(distance, 3) - 5 * std::pow(distance, 2) + 8 * distance - 4) : 0;
}

}  // namespace swsim::loops
