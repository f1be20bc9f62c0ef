#pragma once

#include <optional>
#include <vector>

#include "models/trace/program.h"

namespace swsim::cores {

/// Tells which launches have the same code on the same addresses, and which have it on arrays of the same
/// shape.
class LaunchKeys {
 public:
  using Key = std::vector<std::int64_t>;

  explicit LaunchKeys(const Program& program);

  /// Nothing for a launch that depends on or produces index data.
  std::optional<Key> of(const Launch& launch) const;
  /// A key that leaves out which arrays they are, and how large. It never equals one from `of`.
  Key of_shape(const Launch& launch) const;

  /// Whether the launch, which is one of the program's, finds its kernel in the instruction caches.
  bool is_warm(const Launch& launch) const;

 private:
  const Program& program_;
  std::vector<int> first_alike_;  ///< for each kernel, the first with the same code
};

}  // namespace swsim::cores
