#pragma once

#include "models/trace/program.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

/// The code of a tiled kernel. Site number i is the launch's argument `first_argument` + i, which points at
/// the tensor's first element. The result may need more LDM than the chip has.
Kernel emit_kernel(const TiledKernel& kernel, const Config& config, int first_argument);

}  // namespace swsim::compiler
