#pragma once

#include "sim/compiler/compile.h"
#include "sim/compiler/fusion/schedule.h"
#include "sim/compiler/parts.h"

namespace swsim::compiler {

/// Writes the kernels of the fuser's groups, with their arrays, launches and reports.
Compiled write_launches(const Graph& graph, const std::shared_ptr<const Dataflow>& flow,
                        const ValueSource& values, Workshop& workshop, Fuser& fuser, const Schedule& schedule,
                        Fusion level);

}  // namespace swsim::compiler
