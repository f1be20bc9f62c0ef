#pragma once

#include <optional>

#include "models/trace/program.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

/// The code of a tiled kernel, or nothing if it needs more LDM than the chip has. From `first_argument` on,
/// each site has one of the launch's `arguments` for each of its arrays. LDM holds the launch's parameters,
/// then words, constants and spills, which offsets must reach, and then the buffers.
std::optional<Kernel> emit_kernel(const TiledKernel& kernel, const Config& config, int first_argument,
                                  int arguments);

}  // namespace swsim::compiler
