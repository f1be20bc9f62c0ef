#include "models/trace/host_memory.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/trace/validate.h"

namespace swsim {
namespace {

constexpr Bytes kHostAlignment = 64;

Bytes host_bytes(const Program& program) {
  validate(program);
  const Bytes installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  Bytes total = 0;
  for (const Array& array : program.arrays) {
    total += round_up(array.bytes, kHostAlignment);
    if (total > installed) {
      throw InputError(fmt::format(
          "a run that moves data keeps every array, and they need more than this computer's {} MiB of memory",
          installed >> 20));
    }
  }
  return total;
}

}  // namespace

HostMemory::HostMemory(const Program& program) : pages_(host_bytes(program), Pages::Sharing::kWithChildren) {
  std::byte* next = pages_.data();
  for (const Array& array : program.arrays) {
    arrays_.emplace_back(next, array.bytes);
    std::copy(array.contents.begin(), array.contents.end(), next);
    next += round_up(array.bytes, kHostAlignment);
  }
}

}  // namespace swsim
