// Kernels whose addresses come from data: a Gather or a Scatter.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "models/trace/program.h"
#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

struct IndexedPlan {
  Element index_type = Element::kI64;
  Estimate estimate;
  std::string reason;
  /// Its launch takes the source, the indices, the result and then a Scatter's updates.
  std::function<Kernel()> emit;
};

/// The cheapest plan that fits LDM, if there is one.
std::optional<IndexedPlan> plan_indexed(const Dataflow& flow, PrimitiveId id, const Config& config);

/// Floating if another kernel computes the indices.
Element index_type_of(const Dataflow& flow, PrimitiveId id);

/// The tile sizes that are tried for an axis.
std::vector<std::int64_t> halvings(std::int64_t size);

inline constexpr Bytes kIndexedReserve = 1024;  ///< LDM for reply words, addresses and alignment

}  // namespace swsim::compiler
