// The user's say in what is fused.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "sim/compiler/fusion/fuser.h"

namespace swsim::compiler {

/// In a schedule's tile: the kernel shares the launch before it.
inline constexpr const char* kJoinsKey = "joins";
/// In any entry's tile, it holds for a whole training step: see LoweringOptions.
inline constexpr const char* kRecomputesKey = "recomputes";

/// A schedule names nodes. Where a node takes several kernels, or a part of it is folded away, "NODE#N" names
/// the kernel that starts with the node's Nth primitive.
class Schedule {
 public:
  /// Throws InputError for a name that is unknown or appears twice.
  Schedule(const Graph& graph, const std::vector<ScheduledGroup>& entries);

  /// Nodes that are named whole, and so must keep their kernels.
  std::set<int> whole_nodes() const;
  bool recomputes() const;
  /// Whether the schedule has one of the two nodes in a kernel without the other.
  bool separates(int a, int b) const;

  /// Whether the schedule wants all of a recurrent node's steps in one kernel, if it says.
  std::optional<bool> persistent(int node) const;

  /// Names the groups as they stand, which is one for each node or part. Then merges and fixes the scheduled
  /// ones, or throws InputError with the reason why it cannot.
  void impose(const Dataflow& flow, Fuser& fuser);

  /// The entry that gives this group again.
  ScheduledGroup entry_for(const Dataflow& flow, const Members& members, const TileChoice& tile) const;

 private:
  struct Name {
    int node = 0;
    std::string text;
    bool whole = true;
  };
  void name_parts(const Dataflow& flow, const Partition& partition);
  std::set<GroupId> groups_of(std::size_t entry, const Partition& partition) const;

  const Graph& graph_;
  const std::vector<ScheduledGroup>& entries_;
  std::vector<std::vector<Name>> names_;
  std::map<int, std::set<std::size_t>> entries_of_node_;
  std::map<PrimitiveId, std::string> parts_;  ///< by first primitive
  std::multimap<int, PrimitiveId> parts_of_node_;
};

}  // namespace swsim::compiler
