#include "models/trace/pages.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>

#include "models/base/error.h"

namespace swsim {

Pages::Pages(Bytes bytes, Sharing sharing) : size_(std::max<Bytes>(bytes, 1)) {
  const int flags = MAP_ANONYMOUS | MAP_NORESERVE | (sharing == Sharing::kPrivate ? MAP_PRIVATE : MAP_SHARED);
  void* mapping = mmap(nullptr, size_, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (mapping == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    throw InputError(
        fmt::format("this computer cannot provide the {} bytes of memory that the run needs", bytes));
  }
  // A huge page would make a few scattered words resident as 2 MiB.
  madvise(mapping, size_, MADV_NOHUGEPAGE);
  data_ = static_cast<std::byte*>(mapping);
}

Pages::~Pages() {
  munmap(data_, size_);
}

}  // namespace swsim
