#pragma once

#include <cstdint>
#include <vector>

namespace swsim {

using Shape = std::vector<std::int64_t>;

/// kF16 and kBF16 are types of storage only (Graph::storage): no value or tensor has them.
enum class DataType { kF32, kF64, kInt, kBool, kF16, kBF16 };

constexpr bool is_half(DataType type) {
  return type == DataType::kF16 || type == DataType::kBF16;
}

constexpr bool is_floating(DataType type) {
  return type == DataType::kF32 || type == DataType::kF64;
}

inline std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return count;
}

/// A dense row-major tensor on the host. Every type is held as double, so integers are exact to 2^53.
struct Tensor {
  DataType type = DataType::kF32;
  Shape shape;
  std::vector<double> data;
};

}  // namespace swsim
