#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/graph/tensor.h"

namespace swsim::sparse {

inline constexpr int kMaxOrder = 32;
inline constexpr std::int64_t kMaxModeSize = 2'000'000'000;
inline constexpr std::int64_t kMaxNonzeros = 200'000'000;

/// Coordinates count from 0, come in any order, and may repeat: repeated entries add up.
struct SparseTensor {
  Shape shape;
  std::vector<std::int32_t> indices;  ///< `order` for each non-zero
  std::vector<double> values;

  int order() const { return static_cast<int>(shape.size()); }
  std::int64_t nonzeros() const { return static_cast<std::int64_t>(values.size()); }
  std::int32_t index(std::int64_t nonzero, int mode) const { return indices[nonzero * order() + mode]; }
};

struct TensorFile {
  SparseTensor tensor;
  std::vector<std::string> notices;  ///< what was assumed
};

/// Reads a FROSTT, ParTI or Tensor Toolbox file, known by its content. `first_index` holds 0 or 1 for all
/// modes or for each, or is empty to infer them. Throws InputError with the line.
TensorFile parse_tensor(std::string_view text, const std::string& place,
                        const std::vector<int>& first_index = {});

/// Uniformly placed non-zeros with values in (0, 1], the same on every host.
SparseTensor random_tensor(const Shape& shape, std::int64_t nonzeros, std::uint64_t seed);

/// The sum of the squares of its entries.
double squared_norm(const SparseTensor& tensor);

}  // namespace swsim::sparse
