// A Scatter by the owner of each row. A CPE copies a tile of the data to LDM, applies in order the updates
// whose indices fall in it, and writes it to the result. So repeated indices need no atomic operation.
#pragma once

#include "sim/compiler/gather/indexed.h"

namespace swsim::compiler {

struct ScatterPlan {
  struct Extents {
    std::int64_t rows = 1;
    std::int64_t indices = 1;
    std::int64_t inner = 1;
  };
  std::int64_t outer = 1;
  Extents whole;
  Extents tile;
  std::optional<Combine> combine;
  Element type = Element::kF32;
  Element index_type = Element::kI64;
  /// Updates too short for DMA come with their indices. Otherwise each one that a tile needs is a request.
  bool resident = false;
  Estimate estimate;

  Bytes run_bytes() const { return tile.inner * bytes_of(type); }
  Bytes update_bytes() const { return (resident ? tile.indices : 1) * run_bytes(); }
  std::int64_t tiles() const {
    return outer * ceil_div(whole.rows, tile.rows) * ceil_div(whole.inner, tile.inner);
  }
};

std::optional<ScatterPlan> plan_scatter(const Dataflow& flow, PrimitiveId id, const Config& config);
Kernel emit_scatter(const ScatterPlan& plan, const Config& config);

}  // namespace swsim::compiler
