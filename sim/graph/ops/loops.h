// The loops that the reference evaluation's operators share.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/graph/builder.h"

namespace swsim::loops {

using BinaryFunction = double (*)(double, double);

/// The product of the sizes of axes `first` to `last`, exclusive.
std::int64_t size_of_axes(const Shape& shape, std::size_t first, std::size_t last);
std::int64_t size_from(const Shape& shape, std::size_t first);

/// first, first + 1, ... up to `last`, exclusive.
Ints sequence(std::int64_t first, std::int64_t last);

/// Calls `visit(i, offset)` for each element i of `shape`, where each axis moves the offset by its stride.
template <class Visit>
void walk(const Shape& shape, const Ints& strides, Visit visit) {
  const std::int64_t count = element_count(shape);
  Ints index(shape.size());
  std::int64_t offset = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    visit(i, offset);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

/// The strides with which a tensor of shape `from` is read as one of `rank` axes: 0 where it broadcasts.
Ints broadcast_strides(const Shape& from, std::size_t rank);

void broadcast_into(Tensor& y, const Tensor& x);
/// y = f(y, x), with x broadcast.
void combine_into(Tensor& y, const Tensor& x, BinaryFunction f);
/// Keeps the reduced axes, with size 1.
Tensor reduce(const Tensor& x, const Ints& axes, double start, BinaryFunction f);
Tensor mean(const Tensor& x, const Ints& axes);
/// Reads `data` in the given shape.
std::vector<double> transpose(const std::vector<double>& data, const Shape& shape, const Ints& permutation);
/// The slices at `indices` along an axis. A negative index gives a slice of `fill`.
Tensor take(const Tensor& x, int axis, const Ints& indices, double fill = 0);

/// An index counted from 0. Throws InputError if it is outside an axis of that size.
std::int64_t checked_index(double index, std::int64_t size, const std::string& place);

/// c += a b for row-major a (m x k), b (k x n) and c (m x n), whose rows are `c_stride` apart.
void multiply_add(std::int64_t m, std::int64_t n, std::int64_t k, const double* a, const double* b, double* c,
                  std::int64_t c_stride);

double add(double a, double b);
double subtract(double a, double b);
double multiply(double a, double b);
double divide(double a, double b);
// Both give NaN if either operand is.
double maximum(double a, double b);
double minimum(double a, double b);
double sigmoid(double x);
/// The filter of Keys, "Cubic Convolution Interpolation for Digital Image Processing", 1981.
double cubic_weight(double a, double distance);

}  // namespace swsim::loops
