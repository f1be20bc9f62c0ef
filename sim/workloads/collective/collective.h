// Collectives as traces: on the register buses of one core group, or through memory between core groups.
#pragma once

#include "sim/codegen/compiled.h"
#include "sim/graph/arithmetic.h"
#include "sim/workloads/collective/topology.h"

namespace swsim::collective {

/// The nodes: the CPEs of the first row or column, those of the whole mesh by rows, or the core groups.
enum class Scope { kRow, kColumn, kMesh, kGroups };
inline constexpr std::array<std::string_view, 4> kScopeNames = {"row", "column", "mesh", "groups"};

/// In all messages together.
inline constexpr Bytes kMaxCollectiveBytes = Bytes{8} << 30;

Topology chip_topology(const Config& config, Scope scope);

struct Collective {
  Kind kind;
  Scope scope;
  Bytes bytes;  ///< of one message, or of the vector that an all-reduce combines
  /// An all-reduce uses an all-to-all plan twice: to bring piece j of every vector to node j, and to share
  /// the combined pieces. Without a plan it uses `emit_all_reduce`, on the buses only.
  std::optional<Plan> plan;
  Combine combine = Combine::kSum;
  DataType dtype = DataType::kF64;

  int nodes(const Config& config) const;
  /// What one path of the plan carries, all chunks together.
  Bytes message_bytes(int nodes) const;
};

/// Its one output is what the nodes hold afterwards: bytes as [node, byte], for a gather as [source, byte],
/// for an all-to-all as [node, source, byte]; or an all-reduce's values as [node, element].
Compiled compile_collective(const Config& config, const Collective& collective);

Tensor collective_reference(const Config& config, const Collective& collective);

/// Simulates the exchange alone. On the buses that leaves out the launch and the DMA into and out of LDM.
Cycles exchange_cycles(const Config& config, const Collective& collective);

}  // namespace swsim::collective
