#include "sim/compiler/memory/storage.h"

#include <algorithm>

namespace swsim::compiler {
namespace {

/// Calls `visit` with each stripe's array, its offsets there and in the tensor, and its size.
template <class Visit>
void each_stripe(const Storage& storage, const Visit& visit) {
  const std::int64_t groups = std::ssize(storage.arrays);
  for (std::int64_t stripe = 0; stripe * storage.stripe < storage.bytes; ++stripe) {
    const Bytes start = stripe * storage.stripe;
    visit(storage.arrays[stripe % groups], stripe / groups * storage.stripe, start,
          std::min(storage.stripe, storage.bytes - start));
  }
}

}  // namespace

Bytes Storage::share(int array, int count) const {
  if (stripe == 0) return bytes;
  const Bytes round = stripe * count;
  return std::max<Bytes>(
      1, bytes / round * stripe + std::clamp<Bytes>(bytes % round - array * stripe, 0, stripe));
}

void Storage::write(HostMemory& memory, const std::function<void(std::span<std::byte>)>& fill) const {
  if (stripe == 0) return fill(memory.bytes(arrays[0]));
  std::vector<std::byte> whole(bytes);
  fill(whole);
  each_stripe(*this, [&](int array, Bytes there, Bytes here, Bytes size) {
    std::copy_n(&whole[here], size, &memory.bytes(array)[there]);
  });
}

void Storage::read(const HostMemory& memory,
                   const std::function<void(std::span<const std::byte>)>& take) const {
  if (stripe == 0) return take(memory.bytes(arrays[0]));
  std::vector<std::byte> whole(bytes);
  each_stripe(*this, [&](int array, Bytes there, Bytes here, Bytes size) {
    std::copy_n(&memory.bytes(array)[there], size, &whole[here]);
  });
  take(whole);
}

}  // namespace swsim::compiler
