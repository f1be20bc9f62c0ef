#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/trace/pages.h"
#include "models/trace/program.h"

namespace swsim {

/// The contents of a program's arrays, for a run that moves data. Shared with the child that simulates,
/// so the host fills it before the run and reads it afterwards. Starts as each array's `contents`, then
/// zeros.
class HostMemory {
 public:
  explicit HostMemory(const Program& program);
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  std::span<std::byte> bytes(int array) const { return arrays_[array]; }

  template <class T>
  std::span<T> as(int array) const {
    return {reinterpret_cast<T*>(arrays_[array].data()), arrays_[array].size() / sizeof(T)};
  }

 private:
  Pages pages_;
  std::vector<std::span<std::byte>> arrays_;
};

}  // namespace swsim
