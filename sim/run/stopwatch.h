#pragma once

#include "models/chip/simulate.h"
#include "sim/compiler/compile.h"

namespace swsim {

/// Times programs on a chip, of which it keeps a copy.
inline Stopwatch stopwatch_for(const Config& config, const SimulationOptions& options = {}) {
  return [config, options](const Program& program) {
    std::vector<Cycles> cycles;
    for (const LaunchResult& launch : simulate(config, program, options)) cycles.push_back(launch.cycles);
    return cycles;
  };
}

}  // namespace swsim
