// The stated limits on workloads. docs/workloads.md lists them.
#pragma once

#include <cstdint>
#include <string>

#include "sim/graph/tensor.h"

namespace swsim {

inline constexpr int kMaxRank = 12;
inline constexpr int kMaxNodes = 100'000;
inline constexpr int kMaxValues = 4 * kMaxNodes;
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;      ///< in a tensor that is only timed
inline constexpr std::int64_t kMaxHostElements = std::int64_t{1} << 29;  ///< in one whose data moves
inline constexpr std::int64_t kMaxMacs = std::int64_t{1} << 60;

/// a * b for sizes that are not negative, stopping above every limit and short of overflow.
std::int64_t capped_product(std::int64_t a, std::int64_t b);

/// Throws InputError for a negative size, or a rank or an element count past the limits.
void check_shape(const Shape& shape, const std::string& place);

/// Zeros. Throws InputError if the tensor is too large to hold on the host.
Tensor allocate_tensor(DataType type, const Shape& shape, const std::string& name);

/// "[2, 3]"
std::string shape_text(const Shape& shape);

/// "f32", "f64", "int" or "bool"
std::string type_text(DataType type);

}  // namespace swsim
