#pragma once

#include <vector>

#include "models/trace/program.h"

namespace swsim::compiler {

/// Lets temporary arrays whose launches do not overlap be one. Returns what became of each array's number.
std::vector<int> reuse_arrays(Program& program, const std::vector<bool>& temporary);

}  // namespace swsim::compiler
