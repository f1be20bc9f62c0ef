#pragma once

#include "sim/compiler/tiling/tiling.h"

namespace swsim::compiler {

/// Lays a site's tile out in LDM so that it moves in as few requests and blocks as it can.
void plan_transfer(const Structure& structure, const Tiling& tiling, const Site& site, const Config& config,
                   SiteTiling& plan);

}  // namespace swsim::compiler
