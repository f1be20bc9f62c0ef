#include "models/trace/pages.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "models/base/error.h"

namespace swsim {

namespace {

/// Each CPE has Pages, and all use the same offsets in them. If those began with a page, they would fight for
/// a few sets of the host's caches.
std::size_t next_skew() {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kStep = 7;
  static std::atomic<std::size_t> made = 0;
  return made++ * kStep % 64 * kLine;
}

}  // namespace

Pages::Pages(Bytes bytes, Sharing sharing) : skew_(next_skew()), size_(std::max<Bytes>(bytes, 1) + skew_) {
  const int flags = MAP_ANONYMOUS | MAP_NORESERVE | (sharing == Sharing::kPrivate ? MAP_PRIVATE : MAP_SHARED);
  void* mapping = mmap(nullptr, size_, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (mapping == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    throw InputError(
        fmt::format("this computer cannot provide the {} bytes of memory that the run needs", bytes));
  }
  // A huge page would make a few scattered words resident as 2 MiB.
  madvise(mapping, size_, MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(mapping) + skew_;
}

Pages::~Pages() {
  munmap(data_ - skew_, size_);
}

}  // namespace swsim
