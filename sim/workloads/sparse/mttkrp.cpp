#include "sim/workloads/sparse/mttkrp.h"

#include <algorithm>

#include "sim/workloads/handwritten.h"

namespace swsim::sparse {
namespace {

/// Stable, so that the file's order within a row, and with it any locality, is kept.
std::vector<std::int32_t> order_by_mode(const SparseTensor& tensor, int mode) {
  std::vector<std::int64_t> keys(tensor.nonzeros());
  for (std::int64_t n = 0; n < tensor.nonzeros(); ++n)
    keys[n] = std::int64_t{tensor.index(n, mode)} << 32 | n;
  std::sort(keys.begin(), keys.end());
  std::vector<std::int32_t> order(keys.size());
  std::transform(keys.begin(), keys.end(), order.begin(),
                 [](std::int64_t key) { return static_cast<std::int32_t>(key & 0xFFFFFFFF); });
  return order;
}

}  // namespace

Mttkrp::Mttkrp(Compiled& compiled, const MatrixTarget& target, std::shared_ptr<const SparseTensor> tensor,
               int mode)
    : target_(target),
      tensor_(std::move(tensor)),
      order_(order_by_mode(*tensor_, mode)),
      factors_(tensor_->order(), -1),
      values_(
          add_array(compiled, {.name = "values", .bytes = tensor_->nonzeros() * bytes_of(target.type())})),
      output_(add_array(compiled, {.name = "m", .bytes = tensor_->shape[mode] * target.row_bytes()})) {
  const SparseTensor& x = *tensor_;
  // A term takes order - 1 multiplications and an addition for each column; a MAC counts as two.
  RowSums sums{.name = "mttkrp" + std::to_string(mode),
               .op = "Mttkrp",
               .values = values_,
               .output = output_,
               .macs = x.nonzeros() * target.rank * x.order() / 2};
  for (int m = 0; m < x.order(); ++m) {
    if (m == mode) continue;
    factors_[m] =
        add_array(compiled, {.name = "u" + std::to_string(m), .bytes = x.shape[m] * target.row_bytes()});
    sums.tables.push_back({{factors_[m]}, x.shape[m]});
  }
  sums.keys.reserve(x.indices.size());
  for (const std::int32_t n : order_) {
    sums.keys.push_back(x.index(n, mode));
    for (int m = 0; m < x.order(); ++m) {
      if (m != mode) sums.keys.push_back(x.index(n, m));
    }
  }
  add_row_sums(compiled, target, std::move(sums));
}

void Mttkrp::pack(HostMemory& memory, const Factors& factors) const {
  std::vector<double> values(order_.size());
  std::transform(order_.begin(), order_.end(), values.begin(),
                 [&](std::int32_t n) { return tensor_->values[n]; });
  write_elements(memory.bytes(values_), target_.type(), values);
  for (std::size_t m = 0; m < factors_.size(); ++m) {
    if (factors_[m] >= 0) target_.write(memory, factors_[m], factors[m]);
  }
}

Compiled compile_mttkrp(const MatrixTarget& target, const std::shared_ptr<const SparseTensor>& tensor,
                        int mode, const std::function<Factors()>& factors) {
  Compiled compiled;
  const auto mttkrp = std::make_shared<Mttkrp>(compiled, target, tensor, mode);
  compiled.pack = [mttkrp, factors](HostMemory& memory) { mttkrp->pack(memory, factors()); };
  compiled.unpack = [target, output = mttkrp->output(),
                     rows = tensor->shape[mode]](const HostMemory& memory) {
    return std::vector<Tensor>{target.read(memory, output, rows)};
  };
  return compiled;
}

Factors seeded_factors(const Shape& shape, int rank, DataType dtype, std::uint64_t seed) {
  Factors factors;
  for (const std::int64_t size : shape) {
    factors.push_back(seeded_tensor(dtype, {size, rank}, seed * kMaxOrder + factors.size()));
  }
  return factors;
}

}  // namespace swsim::sparse
