// Simulates independent launches in several processes at once.
#pragma once

#include <span>

#include "models/chip/launch_samples.h"
#include "models/process/tasks.h"

namespace swsim::cores {

/// Calls `simulate` for each launch: in this process and in `jobs` - 1 forks of it, which inherit the
/// elaborated chip. Throws what the first launch that fails throws. `progress` gets the share done.
std::vector<Sample> take_samples(std::span<const std::size_t> launches, int jobs,
                                 const std::function<Sample(std::size_t launch)>& simulate,
                                 const ProgressCallback& progress);

}  // namespace swsim::cores
