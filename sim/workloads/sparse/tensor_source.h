#pragma once

#include <memory>

#include "sim/workloads/settings.h"
#include "sim/workloads/sparse/sparse_tensor.h"

namespace swsim::sparse {

/// A workload's `tensor` and `first_index` keys: a file, or a random tensor. It is made when first asked for.
class TensorSource {
 public:
  explicit TensorSource(WorkloadSettings& settings);

  const std::shared_ptr<const SparseTensor>& get();
  /// Whether `get` is quick enough to call while a sweep checks its points.
  bool small() const;

  std::vector<std::string> files() const;
  const std::vector<std::string>& notices() const { return notices_; }

 private:
  void read_random(WorkloadSettings& settings, const YamlNode& node);

  std::string path_;
  std::vector<int> first_index_;
  Shape shape_;
  std::int64_t nonzeros_ = 0;
  std::uint64_t seed_ = 1;
  std::shared_ptr<const SparseTensor> tensor_;
  std::vector<std::string> notices_;
};

}  // namespace swsim::sparse
