#pragma once

#include <functional>
#include <span>
#include <vector>

#include "models/trace/host_memory.h"

namespace swsim::compiler {

/// The arrays that hold one tensor: one, or with stripes one for each core group.
struct Storage {
  std::vector<int> arrays;
  Bytes bytes = 0;
  Bytes stripe = 0;

  /// The size of one of the arrays, if there are so many.
  Bytes share(int array, int count) const;
  /// These show the tensor's bytes in one piece.
  void write(HostMemory& memory, const std::function<void(std::span<std::byte>)>& fill) const;
  void read(const HostMemory& memory, const std::function<void(std::span<const std::byte>)>& take) const;
};

}  // namespace swsim::compiler
