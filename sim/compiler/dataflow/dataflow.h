// The primitives as the back end sees them: views cost nothing, every copy is explicit, and each tensor has
// a place in memory.
#pragma once

#include <set>
#include <vector>

#include "models/config/config.h"
#include "models/isa/instruction.h"
#include "sim/compiler/dataflow/layout.h"

namespace swsim::compiler {

struct Place {
  PrimitiveId owner = -1;  ///< whose array it lies in
  Layout layout;
  std::int64_t slack =
      0;  ///< of an owner: unused elements after each row, so that the next starts a transaction
};

struct DataflowOptions {
  /// Let a consumer's DMA do the work of a Transpose, Slice or Expand node, and let producers write straight
  /// into a Concat. This is fusion.
  bool fold_copies = false;
  std::vector<ValueId> cuts;
  std::set<int> kept_nodes;  ///< whose copies stay in any case
  /// Without it, no kernel spans a reshape and no layout has gaps, as schedules of format 1 assume.
  bool regroups = true;
  bool blocks = true;  ///< images keep a vector's worth of channels together
};

struct Dataflow {
  /// A Map of kCopy follows each view that a node must write out, and precedes each input of a Concat.
  PrimitiveGraph graph;
  DataType dtype = DataType::kF32;
  Element floating = Element::kF32;  ///< how floating tensors are stored
  bool regroups = true;
  Bytes ldm = 0;
  std::vector<Place> places;
  /// The computed primitives that a tensor's elements come from, through views and concatenations.
  std::vector<std::vector<PrimitiveId>> producers;
  /// The computed primitives that read a computed primitive.
  std::vector<std::vector<PrimitiveId>> readers;
  std::vector<bool> is_result;       ///< a graph output comes from it
  std::vector<bool> is_folded_copy;  ///< a view that would be a copy without fusion
  std::vector<bool> is_cut;          ///< it may not share a kernel with a reader

  const Primitive& operator[](PrimitiveId id) const { return graph[id]; }
  int size() const { return static_cast<int>(graph.primitives.size()); }
  /// Whether the chip has to run instructions for it.
  bool is_computed(PrimitiveId id) const;
  bool is_view(PrimitiveId id) const;
  bool is_copy(PrimitiveId id) const;
  /// The tensor behind any views and reshapes.
  PrimitiveId viewed(PrimitiveId id) const;
  /// Integers are kept as FP64, which holds any index exactly.
  Element element(PrimitiveId id) const;
  /// Of the array that an owner takes.
  Bytes bytes(PrimitiveId owner) const;
};

void sort_unique(std::vector<PrimitiveId>& ids);

/// Whether most of what convolutions and windows write in blocks has so few that they leave many mesh columns
/// idle. Fusion does not change that.
bool has_awkward_blocks(const Dataflow& flow, const Config& config);

Dataflow make_dataflow(const Graph& graph, const PrimitiveGraph& lowered, const Config& config,
                       const DataflowOptions& options);

}  // namespace swsim::compiler
