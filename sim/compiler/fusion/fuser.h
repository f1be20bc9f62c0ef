// Decides what runs in one kernel.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "sim/compiler/compile.h"
#include "sim/compiler/fusion/doubt.h"
#include "sim/compiler/fusion/partition.h"

namespace swsim::compiler {

/// What the cost model says of some primitives as one kernel.
struct Price {
  std::optional<double> cycles;  ///< with launch and join
  std::string refusal;
  bool lacks_ldm = false;  ///< a larger LDM would lift the refusal
  Estimate estimate;
};

class Fuser {
 public:
  /// Starts with a group for each primitive, except that a recurrence's steps are one.
  Fuser(const Graph& graph, const Dataflow& flow, const Config& config, Tiler& tiler);

  /// The nodes with a recurrence that fits no kernel.
  std::set<int> unfit_recurrences();
  /// Makes each node one kernel, or as few as it can be. Throws Infeasible if a part of one does not fit.
  void fuse_within_nodes();
  /// Merges groups across nodes, always the pair that gains most, for as long as any gains.
  void fuse_across_nodes(Fusion level);
  /// Goes on to merge the pairs of which the cost model cannot tell whether they gain.
  void fuse_in_doubt();

  /// Why two groups, of which the second reads the first, are still apart at this level.
  std::string why_apart(GroupId producer, GroupId consumer, Fusion level);

  const Price& price(const Members& members);
  Price price(const Members& members, const TileChoice& pinned);
  /// Of the whole graph, as it is divided now.
  double predicted_cycles();
  Forecast forecast();
  Partition& partition() { return partition_; }

 private:
  /// Says what forbids a pair, or nothing.
  using Rule = std::function<std::string(GroupId, GroupId)>;
  struct Verdict {
    double gain = 0;
    std::string refusal;
  };

  /// The price, or else the plan that the tiler has been asked for.
  std::variant<Price, const Planned*> quote(const Members& members, const TileChoice& pinned, double to_beat);
  Price price_of(const std::variant<Price, const Planned*>& quote) const;
  /// Lets the tiler search for all of them at once. Each comes with the cycles that it must beat to be of
  /// use.
  void price_all(const std::vector<std::pair<Members, double>>& kernels);

  void merge_any_pair();
  void merge_greedily(const std::vector<GroupId>& groups, const Rule& rule, bool siblings);
  std::string obstacle(GroupId first, GroupId second, const Rule& rule) const;
  Verdict weigh(GroupId first, GroupId second);
  std::vector<GroupId> siblings_of(GroupId id);
  std::string operator_rule(GroupId producer, GroupId consumer) const;
  bool is_element_wise(GroupId id) const;
  bool only_maps(GroupId id) const;
  bool only_maps_saved_tensors(GroupId id) const;
  bool only_repeats(GroupId id) const;
  double cycles_of(GroupId id);
  std::string name_of(GroupId id) const;
  std::vector<GroupId> live_groups() const;

  const Graph& graph_;
  const Dataflow& flow_;
  const Config& config_;
  Tiler& tiler_;
  Partition partition_;
  bool takes_risks_ = false;
  std::shared_ptr<std::map<Members, Price>> prices_ =
      std::make_shared<std::map<Members, Price>>();          ///< copies share them
  std::map<PrimitiveId, std::vector<PrimitiveId>> sharers_;  ///< the computed readers of each stored tensor
};

}  // namespace swsim::compiler
