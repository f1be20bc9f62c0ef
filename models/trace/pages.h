#pragma once

#include <cstddef>

#include "models/base/units.h"

namespace swsim {

/// Zeroed host memory that costs nothing until it is touched. It is aligned to 64 bytes.
class Pages {
 public:
  enum class Sharing { kPrivate, kWithChildren };

  /// Throws InputError if the host cannot give so much.
  explicit Pages(Bytes bytes, Sharing sharing = Sharing::kPrivate);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  std::size_t skew_;  ///< from the mapping to the data
  std::size_t size_;
};

}  // namespace swsim
