// A random graph as it grows: the seeded draws, and the tensor that the next step works on.
#pragma once

#include <algorithm>
#include <random>

#include "tests/support/samples/sketch.h"

namespace swsim::test {

/// Every draw is a statement of its own or stands in braces, so that all compilers draw in one order.
class GraphWalk {
 public:
  GraphWalk(unsigned seed, int scale)
      : random_(seed),
        scale_(scale),
        roomy_(kRoomy * scale * scale * scale),
        g_(seed / 3 % 2 == 0 ? DataType::kF32 : DataType::kF64) {}

 protected:
  /// No step grows a tensor that has more elements than this, times the cube of the scale.
  static constexpr std::int64_t kRoomy = 6000;

  std::int64_t between(std::int64_t low, std::int64_t high) { return low + random_() % (high - low + 1); }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[between(0, items.size() - 1)];
  }
  std::int64_t size() { return scaled(pick({1, 2, 3, 4, 5, 7, 8, 12, 13, 16, 17, 24, 32, 37})); }
  std::int64_t scaled(std::int64_t size) { return size * scale_ - (scale_ > 1 && one_in(3) ? 1 : 0); }
  std::int64_t any_axis() { return between(0, rank() - 1); }

  Shape shape() const { return g_.shape(x_); }
  int rank() const { return static_cast<int>(shape().size()); }
  bool is_image() const { return rank() >= 3 && rank() <= 5; }
  bool may_grow() const { return element_count(shape()) <= roomy_; }
  /// A size for `axis` that keeps the tensor small.
  std::int64_t new_size(int axis) {
    return std::clamp<std::int64_t>(4 * roomy_ * shape()[axis] / element_count(shape()), 1, size());
  }
  ValueId operand(const Shape& shape) { return one_in(6) ? g_.input(shape) : g_.weight(shape); }
  Shape broadcast_shape() {
    Shape other = shape();
    for (std::int64_t& extent : other) extent = one_in(2) ? 1 : extent;
    other.erase(other.begin(), other.begin() + between(0, rank()) / 2);
    return other;
  }

  void apply(const std::string& op, std::vector<ValueId> others = {}, const Attributes& attributes = {}) {
    others.insert(others.begin(), x_);
    x_ = g_.op(op, others, attributes);
  }

  std::mt19937 random_;
  std::int64_t scale_;
  std::int64_t roomy_;
  Sketch g_;
  ValueId x_ = kAbsent;
};

}  // namespace swsim::test
