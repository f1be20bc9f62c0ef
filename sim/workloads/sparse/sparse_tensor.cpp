#include "sim/workloads/sparse/sparse_tensor.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace swsim::sparse {

SparseTensor random_tensor(const Shape& shape, std::int64_t nonzeros, std::uint64_t seed) {
  SparseTensor tensor{shape};
  tensor.indices.reserve(nonzeros * shape.size());
  tensor.values.reserve(nonzeros);
  std::mt19937_64 random(seed);
  for (std::int64_t n = 0; n < nonzeros; ++n) {
    for (const std::int64_t size : shape)
      tensor.indices.push_back(static_cast<std::int32_t>(random() % size));
    tensor.values.push_back(static_cast<double>((random() >> 40) + 1) * 0x1p-24);
  }
  return tensor;
}

double squared_norm(const SparseTensor& tensor) {
  const auto before = [&](std::int64_t a, std::int64_t b) {
    const std::int32_t* first = &tensor.indices[a * tensor.order()];
    const std::int32_t* second = &tensor.indices[b * tensor.order()];
    return std::lexicographical_compare(first, first + tensor.order(), second, second + tensor.order());
  };
  std::vector<std::int32_t> order(tensor.nonzeros());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  double sum = 0;
  double entry = 0;
  for (std::size_t n = 0; n < order.size(); ++n) {
    entry += tensor.values[order[n]];
    if (n + 1 < order.size() && !before(order[n], order[n + 1])) continue;
    sum += entry * entry;
    entry = 0;
  }
  return sum;
}

}  // namespace swsim::sparse
