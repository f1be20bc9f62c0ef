// Takes a core group that is being recorded through a loop of rounds (see Op::in_rounds), without timing the
// same thing twice.
//
// If each bus has one sender at most and all that it sends is taken, a round's time depends only on each
// CPE's path and timing state. Rows that agree in those wait for each other at the same cycles, so one of
// them can stand for all, and likewise for columns. What remains of a mesh product is 2 by 2 CPEs, and the
// same from round to round, whichever row and column send. So those few run once, and every cycle is still
// exact mode's.
#pragma once

#include <deque>

#include "models/replay/round_book.h"
#include "models/replay/twins.h"

namespace swsim::cores {

class Rounds {
 public:
  /// There is a footprint for each CPE of the group.
  Rounds(const MeshConfig& mesh, const Team& group, std::deque<Footprint>& footprints);

  /// The group stands before a round, with its buses drained. Takes it through as many as it can. Returns
  /// whether it could begin.
  bool begin(RoundBook& book);
  /// Those that must now run one round, while the others stand still. If there are none, all go on.
  const std::vector<int>& runners() const { return runners_; }
  /// One of those has finished. Returns whether it was the last, so that `runners` is new.
  bool arrive();
  /// Puts all CPEs before the round again, for each to run it: in a deadlock, to come to its own end.
  void abandon();

 private:
  /// What scouting changes.
  struct Start {
    std::vector<std::int64_t> integers;
    std::array<Doubt, kDecodedRegisters> doubts;
    CoreState::Loop loop;
    int depth = 0;
    Footprint::Origins origins;
  };

  void go_on();
  bool scout();
  void unscout(int cpes);
  bool is_self_contained() const;
  bool describe();
  void start_runners();
  bool fetched_in_time() const;
  const RoundBook::Outcome& learn();
  void apply(const RoundBook::Outcome& outcome);
  void rewind(int cpe);
  BusPort& port_of(int cpe, Bus bus) const;
  SharedInstructionCache& shared_cache() const { return group_.cores[0]->shared_cache(); }
  int state_of(int member, Cycles base);
  void restore(int member);

  int rows_;
  int columns_;
  int cpes_;
  const Team& group_;
  std::deque<Footprint>& footprints_;
  RoundBook* book_ = nullptr;

  // Between rounds the members' own timing states are stale, and these hold.
  Cycles base_ = 0;
  std::vector<int> states_;
  bool moved_ = false;

  std::vector<Start> starts_;
  std::vector<const Path*> paths_;
  std::vector<std::int64_t> misses_;  ///< by CPE: how many lines of its path it lacks
  std::vector<std::int64_t> absent_;  ///< those of all that the shared cache lacks too
  std::vector<std::int64_t> values_;
  Twins twins_;
  Team::Timing key_;
  Team::Timing scratch_;

  std::vector<int> runners_;
  std::size_t arrived_ = 0;
  std::vector<CoreCounts> counts_before_;
  std::vector<InstructionCache> caches_before_;
  std::optional<SharedInstructionCache> shared_cache_before_;
};

}  // namespace swsim::cores
