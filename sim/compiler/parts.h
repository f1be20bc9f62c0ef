// Turns each group into code, once its tiles and its tensors' places are settled.
#pragma once

#include <algorithm>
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
  const TiledKernel* tiled = nullptr;  ///< unless it is a gather or a scatter
};

/// What all plans for a graph share, so that equal groups are tiled and emitted once.
struct Workshop {
  /// A plan, with the numbers of its arguments, its unrolling and its stripes.
  using Key = std::pair<const Planned*, std::vector<std::int64_t>>;

  /// A graph seldom has work for more threads, and each has caches of its own.
  static constexpr int kMostJobs = 8;

  Workshop(const Config& chip, int cores)
      : config(chip), jobs(std::clamp(cores, 1, kMostJobs)), tiler(chip, jobs) {}

  const Config& config;
  int jobs;
  Tiler tiler;
  std::map<Key, std::optional<Kernel>> emitted;  ///< nothing for one that lacks LDM
};

class PartWriter {
 public:
  /// Groups that run one after another in a launch, each with so many copies of its loops' bodies.
  using Batch = std::vector<std::pair<GroupId, int>>;

  PartWriter(const Graph& graph, const Dataflow& flow, Workshop& workshop, const Partition& partition,
             const Arrays& arrays);

  /// Unrolls less and less, until the groups fit the instruction cache together. If some need more LDM than
  /// their tiles left, they get smaller ones, and everything is placed again.
  std::vector<Batch> settle(const std::vector<std::vector<GroupId>>& launches);

  // These two are for groups that are not gathers or scatters.
  /// Nothing if one lacks LDM.
  std::optional<Bytes> code_bytes(const Batch& batch);
  std::vector<Part> parts(const Batch& batch);

 private:
  struct Tiled {
    const Planned* planned = nullptr;
    Plan plan;
    TiledKernel kernel;
  };
  /// A group's code, and what to make it from if that is still to be done.
  struct Order {
    std::optional<Kernel>* code = nullptr;
    bool is_new = false;
    const TiledKernel* kernel = nullptr;
    int first_argument = 0;
    int arguments = 0;
  };

  Tiled& tiled(GroupId id);
  bool is_tiled(GroupId id) const;
  void place(const std::vector<std::vector<GroupId>>& launches);
  /// One for each group of each batch.
  std::vector<Order> emit(const std::vector<const Batch*>& batches);

  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  Workshop& workshop_;
  const Partition& partition_;
  const Arrays& arrays_;
  std::map<GroupId, Tiled> tiled_;
  /// LDM that the search must leave, beyond its estimate of constants and spills.
  std::map<GroupId, Bytes> spare_;
  GroupId lacking_ = kNone;  ///< why `code_bytes` last gave nothing
};

}  // namespace swsim::compiler
