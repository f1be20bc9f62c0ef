// Replays and records the regions of one core group.
//
// CPEs that share a bus must be replayed together, so each waits for the others at a region's entry, between
// the iterations of its steady loops and at its exit. This waiting takes no simulated time. Whenever it would
// hold anything up, they are released and simply run on, so it changes no result.
#pragma once

#include <deque>

#include "models/mesh/mesh.h"
#include "models/replay/recorder.h"
#include "models/replay/rounds.h"

namespace swsim::cores {

class Replayer {
 public:
  /// Adds a CPE to `ready` when it may run on after a meeting. `stock`: no CPE and no bus has been replaced.
  Replayer(const Config& config, const std::vector<Core*>& cores, Mesh& mesh, bool stock,
           std::vector<int>& ready);

  void start(RegionLibrary& library) { library_ = &library; }

  /// Takes a CPE that stopped at, in or after the region or inner `loop`. Returns whether it may run on now.
  bool arrive(Core& cpe, Stop stop, const Op* loop);

  /// Whether a few CPEs run a round for all, which may yet be taken back.
  bool runs_stand_ins() const { return rounds_ && !rounds_->runners().empty(); }
  /// No CPE that waits in a meeting puts anything before this cycle.
  Cycles quiet_until() const;
  /// Nor does it fetch before this one.
  Cycles earliest() const;
  /// Ends every meeting. Returns whether there was one.
  bool release_all();

 private:
  struct Meeting {
    Team team;
    std::vector<Core*> waiting;
    Stop stop = Stop::kAtLoop;
    const Op* loop = nullptr;
    Recorder recorder;
  };

  Meeting& meeting_for(const Core& cpe, Region::Scope scope);
  bool attend(Meeting& meeting, Core& cpe, Stop stop, const Op* loop);
  void hold(Meeting& meeting);
  void enter(Meeting& meeting);
  static bool is_round(const Meeting& meeting, Stop stop, const Op* loop);
  void watch_rounds(bool on);
  void miss_round();
  void wake_after_rounds();
  void give_up(Meeting& meeting);
  void dismiss(Meeting& meeting);
  void set_recording(Meeting& meeting, bool on);

  int rows_;
  std::vector<int>& ready_;
  RegionLibrary* library_ = nullptr;
  std::vector<Meeting> alone_;
  std::vector<Meeting> together_;    ///< each row, each column, then the group
  std::vector<Meeting*> recording_;  ///< by CPE
  std::deque<Footprint> footprints_;
  std::optional<Rounds> rounds_;
  std::vector<int> rounds_missed_;  ///< by CPE: meetings before a round that ended without it
  int fruitless_rounds_ = 0;
  int waiting_ = 0;
  Team::Timing timing_;
};

}  // namespace swsim::cores
