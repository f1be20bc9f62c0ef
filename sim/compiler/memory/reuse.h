#pragma once

#include <vector>

#include "models/trace/program.h"

namespace swsim::compiler {

/// Lets temporary arrays whose launches do not overlap be one. Returns what became of each array's number.
/// With `keeps_sizes` an array only takes one of its own size, so that launches of one kernel stay of one
/// shape, which fast mode simulates once.
std::vector<int> reuse_arrays(Program& program, const std::vector<bool>& temporary, bool keeps_sizes = false);

}  // namespace swsim::compiler
