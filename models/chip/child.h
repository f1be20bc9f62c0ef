// Runs a simulation in a child process and brings its results back.
#pragma once

#include "models/chip/simulate.h"
#include "models/process/tasks.h"

namespace swsim {

using Simulation = std::function<std::vector<LaunchResult>(const ProgressCallback&)>;

/// Calls `progress` in this process. Throws what `simulation` throws, and SimulationFault if the child dies.
std::vector<LaunchResult> run_in_child(const Simulation& simulation, const ProgressCallback& progress);

}  // namespace swsim
