#pragma once

#include <deque>

#include "models/replay/leave_out.h"
#include "models/replay/region.h"

namespace swsim::cores {

/// Follows a team through a region that it has no recording for.
class Recorder {
 public:
  /// The team stands at `loop`, with timing `entry` from `base`. There is a footprint for each CPE of the
  /// group. For `alike`, see Region::find_alike.
  void begin(const Team& team, std::deque<Footprint>& footprints, const Op* loop, Cycles base,
             const Team::Timing& entry, const Recording* alike);

  /// The region that is being recorded, or null.
  const Op* loop() const { return loop_; }

  /// Whether the team should meet between the iterations of `loop`.
  bool studies(const Op* loop) const;
  void stop_studying(const Op* loop) { irregular_.push_back(loop); }
  /// The whole team stands between two iterations of a steady loop. If its timing is as it was one or two
  /// iterations ago, the following ones would repeat those, and it leaves them out. Returns whether it did.
  bool extrapolate();

  /// The same between the iterations of counted blocks. These need no promise: their timing depends on no
  /// value, and their integers are still computed.
  void shorten_blocks();
  void stop_studying_blocks();

  /// The whole team stands between two iterations of the region's own loop. If that is the first turn of the
  /// recording that is alike, it takes the rest from there and finishes. Returns whether it did.
  bool join_alike(Region& region);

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
    std::vector<std::pair<const Op*, std::int64_t>> blocks;  ///< each CPE's, and the iterations left of it
  };

  void note(Turn& turn) const;
  void note_turn(std::array<Turn, 3>& turns) const;
  void repeat_timing(const Turn& earlier, const Turn& latest, std::int64_t periods) const;
  void repeat(const Turn& earlier, const Turn& latest, std::int64_t iterations);
  std::vector<Recording::Range> ranges() const;
  std::vector<Count> counts_since(const std::vector<CoreCounts>& earlier) const;
  std::vector<Scalars> entry_scalars() const;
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
  std::optional<Turn> first_turn_;
  std::optional<Recording> alike_;
  std::vector<Registers> entry_registers_;  ///< while there is one that is alike
  std::array<Turn, 3> block_turns_;
  int fruitless_turns_ = 0;
};

}  // namespace swsim::cores
