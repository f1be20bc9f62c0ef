// The static cost model: a kernel's cycles from the configuration alone.
#pragma once

#include <vector>

#include "sim/compiler/tiling/stage_cost.h"

namespace swsim::compiler {

struct Estimate {
  double cycles = 0;   ///< without launch and join
  double compute = 0;  ///< if DMA took no time
  double dma = 0;      ///< if instructions took no time
  double fetch = 0;    ///< the part of `cycles` that warm instruction caches save
  double fma = 0;      ///< the part in which the FMAs of products issue
};

/// By stage.
using Nests = Few<NestCost>;
Nests plan_nests(const Structure& structure, const Tiling& tiling, const std::vector<StageCost>& stages,
                 const Config& config);

/// Estimate::cycles is never less, and this needs no DMA to be sized.
double least_cycles(const Structure& structure, const Tiling& tiling);
/// What may be added to that for the other stages.
double least_cycles_of_stages(const Structure& structure, const Tiling& tiling, const Nests& nests);

Estimate estimate_kernel(const Structure& structure, const Tiling& tiling, const Nests& nests,
                         const Config& config);
/// The same, with the nests yet to be planned.
Estimate estimate_kernel(const Structure& structure, const Tiling& tiling,
                         const std::vector<StageCost>& stages, const Config& config);

}  // namespace swsim::compiler
