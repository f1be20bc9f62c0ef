// The search over the tile sizes of one variant of a kernel.
#pragma once

#include "sim/compiler/tiling/descent.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

/// Whether a first result is so far above the cycles to beat that a longer search would be wasted.
inline bool is_hopeless(double cost, double to_beat) {
  constexpr double kMostGain = 1.25;
  return cost > kMostGain * to_beat && cost < kDoesNotFit;
}

struct BestExtents {
  double cost = 0;
  Plan plan;
  Bytes needed = 0;  ///< of LDM
  bool holds_reductions = true;
};

/// `pinned` must suit the kernel, which may use so many bytes of `ldm`.
BestExtents search_extents(const Structure& variant, const std::vector<StageCost>& stages, MeshPart mesh,
                           const TileChoice& pinned, Bytes ldm, double to_beat, const Config& config,
                           RegisterTiles& register_tiles);

}  // namespace swsim::compiler
