#include "sim/graph/limits.h"

#include <fmt/core.h>

#include "models/base/error.h"

namespace swsim {

std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  constexpr std::int64_t kCap = 2 * kMaxMacs;
  return b != 0 && a > kCap / b ? kCap : a * b;
}

void check_shape(const Shape& shape, const std::string& place) {
  if (shape.size() > kMaxRank) {
    throw InputError(place, fmt::format("a tensor has {} axes; the limit is {}", shape.size(), kMaxRank));
  }
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) throw InputError(place, "the shape " + shape_text(shape) + " has a negative size");
    // Empty axes are skipped, so that no product of some of the sizes can overflow later.
    if (size > 0) count = capped_product(count, size);
  }
  if (count > kMaxElements) {
    throw InputError(place, "a tensor of shape " + shape_text(shape) + " is past the limit of 2^40 elements");
  }
}

Tensor allocate_tensor(DataType type, const Shape& shape, const std::string& name) {
  if (element_count(shape) > kMaxHostElements) {
    throw InputError("tensor '" + name + "'",
                     shape_text(shape) + " is past the limit of 2^29 elements for a run that moves data");
  }
  return {type, shape, std::vector<double>(element_count(shape))};
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

std::string type_text(DataType type) {
  switch (type) {
    case DataType::kF32:
      return "f32";
    case DataType::kF64:
      return "f64";
    case DataType::kF16:
      return "f16";
    case DataType::kBF16:
      return "bf16";
    case DataType::kInt:
      return "int";
    case DataType::kBool:
      break;
  }
  return "bool";
}

}  // namespace swsim
