#include "models/memory/address.h"

#include <fmt/core.h>

#include "models/base/error.h"

namespace swsim {

std::vector<Address> lay_out(const Config& config, const std::vector<Array>& arrays) {
  constexpr Bytes kPage = 8192;
  constexpr Bytes kSegment = Bytes{1} << kSegmentBits;
  const auto refuse = [](const Array& array, const std::string& cause) {
    throw InputError(fmt::format("array '{}'", array.name), cause);
  };
  const auto home_of = [&](const Array& array) {
    if (array.home != Array::kConfigured) return array.home;
    return config.memory.placement == Placement::kPrivate ? 0 : Array::kInterleaved;
  };
  const auto place = [&](const Array& array, Bytes& used) {
    if (array.bytes < 0 || array.misalignment < 0 || array.misalignment >= kSegment ||
        array.bytes > kSegment - used - array.misalignment - 2 * kPage) {
      refuse(array, fmt::format("the arrays do not fit in the limit of {} TiB", kSegment >> 40));
    }
    const Bytes offset = used + array.misalignment;
    // The spare page makes an overrun fault instead of reaching the next array.
    used += round_up(array.misalignment + array.bytes, kPage) + kPage;
    return offset;
  };

  std::vector<Address> addresses(arrays.size());
  Bytes interleaved = kPage;
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const Array& array = arrays[index];
    if (array.home >= config.core_groups || array.home < Array::kInterleaved) {
      refuse(array, fmt::format("it is private to core group {}, but the chip has {} core groups", array.home,
                                config.core_groups));
    }
    if (home_of(array) == Array::kInterleaved)
      addresses[index] = kInterleavedSegment + place(array, interleaved);
  }
  // Private memory starts with a fresh row in every bank.
  const MemoryConfig& memory = config.memory;
  const Bytes share = ceil_div(interleaved, memory.interleave * config.core_groups) * memory.interleave;
  std::vector<Bytes> used(
      config.core_groups,
      round_up(share, memory.row * memory.banks * memory.ranks * memory.channels) + kPage);
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const int home = home_of(arrays[index]);
    if (home != Array::kInterleaved)
      addresses[index] = private_segment(home) + place(arrays[index], used[home]);
  }
  return addresses;
}

}  // namespace swsim
