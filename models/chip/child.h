// Runs a simulation in a child process and brings its results back.
#pragma once

#include "models/chip/simulate.h"

namespace swsim {

using Progress = std::function<void(double)>;
using Simulation = std::function<std::vector<LaunchResult>(const Progress&)>;

/// Calls `progress` in this process. Throws what `simulation` throws, and SimulationFault if the child dies.
std::vector<LaunchResult> run_in_child(const Simulation& simulation, const Progress& progress);

}  // namespace swsim
