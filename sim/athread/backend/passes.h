// The steps from selected instructions to finished ones, in their order.
#pragma once

#include "models/config/config.h"
#include "sim/athread/backend/machine.h"

namespace swsim::slave_cc {

void remove_dead_code(Routine& routine);

/// Gives both sides of a copy one register wherever they never hold different values.
void coalesce_copies(Routine& routine);

/// Orders each block for the two pipes. It runs again after the last step, for the code that came since.
void schedule_blocks(Routine& routine, const CpeConfig& cpe);

/// Leaves only real registers. No value stays in one across a call.
void allocate_registers(Routine& routine);

/// Places the slots, adds the code that enters and leaves the function, and spells out copies and constants.
void lay_out_frame(Routine& routine);

}  // namespace swsim::slave_cc
