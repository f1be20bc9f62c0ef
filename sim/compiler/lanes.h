// Wider vectors bring wider blocks and buffers, so a graph may run faster on some of a CPE's lanes. One
// choice holds for all its kernels, since it decides the layouts.
#pragma once

#include "sim/compiler/compile.h"

namespace swsim::compiler {

/// Takes the number of lanes out of a schedule's tiles, or gives the chip's own. Throws InputError if they
/// disagree or the chip cannot obey.
int take_scheduled_lanes(std::vector<ScheduledGroup>& schedule, const Config& config);

/// Whether half of so many `lanes` could multiply the graph within `cycles`, and still fill a register.
bool is_worth_halving(int lanes, double cycles, const Graph& graph, const Config& config);

/// Marks a program that was compiled for fewer lanes than the chip has.
void restrict_lanes(Compiled& compiled, int lanes);

}  // namespace swsim::compiler
