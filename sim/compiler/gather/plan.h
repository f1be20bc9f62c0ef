// A Gather as a copy of runs: [outer][size][inner] becomes [outer][indices][inner].
#pragma once

#include "sim/compiler/gather/indexed.h"

namespace swsim::compiler {

struct GatherPlan {
  struct Extents {
    std::int64_t outer = 1;
    std::int64_t indices = 1;
    std::int64_t inner = 1;
  };
  Extents whole;
  Extents tile;
  std::int64_t size = 1;  ///< of the axis that the indices pick from
  Element type = Element::kF32;
  Element index_type = Element::kI64;  ///< floating if another kernel computes the indices
  /// Runs too short for DMA are picked in LDM, from a copy of the whole axis. Otherwise each index is a
  /// request.
  bool resident = false;
  Estimate estimate;

  Bytes source_bytes() const { return resident ? tile.outer * size * tile.inner * bytes_of(type) : 0; }
  Bytes result_bytes() const { return tile.outer * tile.indices * tile.inner * bytes_of(type); }
  std::int64_t tiles() const;
};

/// The cheapest plan that fits LDM, if there is one.
std::optional<GatherPlan> plan_gather(const Dataflow& flow, PrimitiveId id, const Config& config);

/// Its launch takes the source, the indices and the result.
Kernel emit_gather(const GatherPlan& plan, const Config& config);

}  // namespace swsim::compiler
