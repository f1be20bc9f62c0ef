// The computed primitives, divided into the groups that become kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/tiling/search.h"

namespace swsim::compiler {

using GroupId = int;
using Members = std::vector<PrimitiveId>;  ///< in ascending order

struct Group {
  Members members;           ///< empty once merged into another
  TileChoice tile;           ///< what a schedule pins
  std::string scheduled_at;  ///< the place of the schedule entry that fixes it, if any
  std::vector<std::string> reasons;
  bool joins = false;  ///< the schedule has it share the launch before
};

class Partition {
 public:
  /// Starts with a group for each computed primitive, under that primitive's number.
  explicit Partition(const Dataflow& flow);

  int size() const { return static_cast<int>(groups_.size()); }
  Group& operator[](GroupId id) { return groups_[id]; }
  const Group& operator[](GroupId id) const { return groups_[id]; }
  GroupId group_of(PrimitiveId id) const { return group_of_[id]; }

  std::vector<GroupId> producers(GroupId id) const;
  std::vector<GroupId> consumers(GroupId id) const;
  /// Whether `to` needs a third group that needs `from`, so that the two cannot be one kernel.
  bool has_detour(GroupId from, GroupId to) const;

  Members joined(GroupId a, GroupId b) const;
  /// Moves `b` into `a`.
  void merge(GroupId a, GroupId b);

  /// An order in which the groups can run, close to the graph's own. None if they need each other.
  std::optional<std::vector<GroupId>> order() const;
  /// That order, cut into launches. The copies of one Concat or Split need no join between them.
  std::vector<std::vector<GroupId>> launches() const;
  bool are_copies_of_one_node(GroupId a, GroupId b) const;

 private:
  /// Some more than once.
  template <class Visit>
  void each_producer(GroupId id, Visit visit) const;

  const Dataflow& flow_;
  std::vector<Group> groups_;
  std::vector<GroupId> group_of_;
  /// The highest primitive in each group and in all that it needs. It bounds the search for detours.
  std::vector<PrimitiveId> latest_;
};

}  // namespace swsim::compiler
