#pragma once

#include <deque>

#include "models/replay/leave_out.h"
#include "models/replay/region.h"

namespace swsim::cores {

/// Follows a team through a region that it has no recording for.
class Recorder {
 public:
  /// The team stands at `loop`, with timing `entry` from `base`. There is a footprint for each CPE of the
  /// group.
  void begin(const Team& team, std::deque<Footprint>& footprints, const Op* loop, Cycles base,
             const Team::Timing& entry);

  /// The region that is being recorded, or null.
  const Op* loop() const { return loop_; }

  /// Whether the team should meet between the iterations of `loop`.
  bool studies(const Op* loop) const;
  void stop_studying(const Op* loop) { irregular_.push_back(loop); }
  /// The whole team stands between two iterations of a steady loop. If its timing is as it was one or two
  /// iterations ago, the following ones would repeat those, and it leaves them out. Returns whether it did.
  bool extrapolate();

  /// The whole team has left the region.
  void finish(Region& region);
  void abandon();

 private:
  struct Turn {
    std::int64_t counter = -1;
    Cycles base = 0;
    Team::Timing timing;
    std::vector<CoreCounts> counters;
    std::vector<LoopValues> values;
    std::int64_t interruptions = 0;
  };

  void repeat(const Turn& earlier, const Turn& latest, std::int64_t iterations);
  std::vector<Recording::Range> ranges() const;
  std::int64_t total(std::int64_t Footprint::*what) const;

  const Team* team_ = nullptr;
  const Op* loop_ = nullptr;
  Cycles base_ = 0;
  bool skipped_stores_ = false;
  Team::Timing entry_;

  std::vector<CoreCounts> counters_;
  std::vector<Footprint*> footprints_;
  std::vector<Reach> reaches_;
  std::vector<std::int64_t> absent_lines_;  ///< from the shared cache, on entry
  std::vector<const Op*> irregular_;
  std::vector<std::array<Turn, 3>> turns_;  ///< by loop depth; the latest first
};

}  // namespace swsim::cores
