// A chip whose MPEs are a program on the host: it spawns on each core group by itself, and says how far time
// may go.
#pragma once

#include <memory>
#include <vector>

#include "models/chip/simulate.h"
#include "models/cpe/core.h"

namespace swsim {

/// It owns SystemC's kernel, so a process has at most one. Call it from no SystemC process.
class HostedChip {
 public:
  struct Spawn {
    int group = 0;
    Cycles called = 0;
    /// Its breakdown is the mean over this group. While groups run together, each result has what the memory
    /// system counted since the one before.
    LaunchResult result;
  };

  /// `job` has a supervisor, and holds all the code that will ever run.
  HostedChip(const Config& config, cores::Job& job);
  ~HostedChip();

  /// Calls `count` CPEs from `first` on, at a `time` that `advance` has not passed. If others of the group
  /// are running, these join their spawn.
  void spawn(int group, int first, int count, Cycles time, std::int64_t timeline_spans);
  /// Runs until `limit`, or until nothing is left to do, and returns nothing. Stops early to return spawns
  /// whose end has become known. Throws what a core throws.
  std::vector<Spawn> advance(Cycles limit);
  /// Wakes the CPEs that poll a word which the host has changed.
  void notice_writes(Cycles time);

  bool is_running(int group) const;
  /// When something happens next, or kNever.
  Cycles next_activity() const;
  cores::LdmStore& ldm(int group, int cpe);

  /// For when a group is running and nothing is left to do.
  [[noreturn]] void report_deadlock() const;
  /// The unfinished spawns as far as they have come. The chip runs nothing after this.
  std::vector<Spawn> abandon();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace swsim
