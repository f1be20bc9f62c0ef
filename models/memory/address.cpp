#include "models/memory/address.h"

#include <fmt/core.h>

#include "models/base/error.h"

namespace swsim {

std::vector<Address> lay_out(const Config& config, const std::vector<Array>& arrays) {
  constexpr Bytes kPage = 8192;
  constexpr Bytes kSegment = Bytes{1} << kSegmentBits;
  std::vector<Bytes> used(config.core_groups + 1, kPage);
  std::vector<Address> addresses;
  addresses.reserve(arrays.size());
  for (const Array& array : arrays) {
    const std::string place = fmt::format("array '{}'", array.name);
    if (array.home >= config.core_groups || array.home < Array::kInterleaved) {
      throw InputError(place, fmt::format("it is private to core group {}, but the chip has {} core groups",
                                          array.home, config.core_groups));
    }
    const bool private_by_default =
        array.home == Array::kConfigured && config.memory.placement == Placement::kPrivate;
    const int segment = array.home >= 0 ? array.home + 1 : private_by_default ? 1 : 0;
    if (array.bytes < 0 || array.misalignment < 0 || array.misalignment >= kSegment ||
        array.bytes > kSegment - used[segment] - array.misalignment - 2 * kPage) {
      throw InputError(place, fmt::format("the arrays do not fit in the limit of {} TiB", kSegment >> 40));
    }
    addresses.push_back(segment * kSegment + used[segment] + array.misalignment);
    // The spare page makes an overrun fault instead of reaching the next array.
    used[segment] += round_up(array.misalignment + array.bytes, kPage) + kPage;
  }
  return addresses;
}

}  // namespace swsim
