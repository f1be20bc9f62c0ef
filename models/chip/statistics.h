// Turns what the cores counted into a launch's result, and checks that it can be true.
#pragma once

#include <span>

#include "models/chip/simulate.h"
#include "models/cpe/core.h"
#include "models/replay/steady_loops.h"

namespace swsim::cores {

/// Where `cycles` that were spent running went. What no counter explains is a dependency.
Breakdown breakdown_of(const Counters& counters, Cycles cycles);

/// The times of a launch on the CPEs.
struct LaunchTimes {
  Cycles called = 0;
  Cycles started = 0;
  Cycles ended = 0;
  Cycles joined = 0;
};

/// `cpes` are the first ones of the chip; the others were not started.
LaunchResult summarise_cpes(const Config& config, std::span<const Core* const> cpes, const LaunchTimes& times,
                            const Skipped& skipped, const MemoryStatistics& memory);
LaunchResult summarise_mpe(const Config& config, Cycles cycles, const MemoryStatistics& memory);

/// Throws SimulationFault if bytes went missing, or the launch is faster than the memory pins allow.
void check_invariants(const Config& config, const LaunchResult& result, const MemoryStatistics& memory);

}  // namespace swsim::cores
