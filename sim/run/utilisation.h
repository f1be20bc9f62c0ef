// How busy each kind of resource was.
#pragma once

#include <string_view>
#include <vector>

#include "models/chip/simulate.h"

namespace swsim {

struct Utilisation {
  std::string_view resource;
  double share = 0;  ///< of the cycles, 0 to 1, as the mean over all of the chip's units of that kind
};

/// The resources of the registry, and the MPE as `launch` (launch and join) and `mpe` (serial work), by name.
std::vector<Utilisation> utilisation(const Config& config, const LaunchResult& result);

/// Those that were busy at all, busiest first.
std::vector<Utilisation> busiest(const Config& config, const LaunchResult& result);

/// The name of the busiest; empty if none did anything.
std::string_view bottleneck(const Config& config, const LaunchResult& result);

}  // namespace swsim
