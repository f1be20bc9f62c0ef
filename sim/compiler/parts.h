// Turns each group into code, once its tiles and its tensors' places are settled.
#pragma once

#include <map>
#include <optional>

#include "sim/compiler/arrays.h"
#include "sim/compiler/fusion/partition.h"
#include "sim/compiler/memory/striping.h"

namespace swsim::compiler {

/// One group's share of a launch.
struct Part {
  Kernel kernel;
  TileChoice tile;
  Estimate estimate;
  std::vector<std::string> reasons;
  TiledKernel tiled;  ///< unless it is a gather or a scatter
};

class PartWriter {
 public:
  /// Groups that run one after another in a launch, each with so many copies of its loops' bodies.
  using Batch = std::vector<std::pair<GroupId, int>>;

  PartWriter(const Graph& graph, const Dataflow& flow, const Config& config, Tiler& tiler,
             const Partition& partition, const Arrays& arrays);

  /// Unrolls less and less, until the groups fit the instruction cache together. If some need more LDM than
  /// their tiles left, they get smaller ones, and everything is placed again.
  std::vector<Batch> settle(const std::vector<std::vector<GroupId>>& launches);

  /// Of groups that are not gathers or scatters. Nothing if one lacks LDM.
  std::optional<std::vector<Part>> parts(const Batch& batch);

 private:
  const Planned& plan(GroupId id, const Structure& structure);
  Structure structure(GroupId id) const;
  bool is_tiled(GroupId id) const;
  void place(const std::vector<std::vector<GroupId>>& launches);

  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  Tiler& tiler_;
  const Partition& partition_;
  const Arrays& arrays_;
  std::optional<Striping> striping_;
  std::map<GroupId, Bytes>
      spare_;  ///< LDM that the search must leave, beyond its estimate of constants and spills
  std::optional<GroupId> lacking_;  ///< why `parts` last gave nothing
  std::map<std::pair<const Planned*, std::vector<std::int64_t>>, std::optional<Kernel>> emitted_;
};

Bytes code_bytes(const std::vector<Part>& parts);

}  // namespace swsim::compiler
