// Extrapolates steady loops that use main memory, for all core groups together.
//
// With refresh and arbitration their state never repeats, so the loop runs until two long windows of it
// agree. Then every CPE jumps over the same iterations when it gets there. Simulated time does not jump, and
// nothing in flight is touched: what those iterations would have cost is added to the launch's result. The
// pace drifts by several percent as the addresses meet other banks, so the rest of the loop is crossed in
// several jumps, with a fresh window before each.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "models/replay/leave_out.h"

namespace swsim::cores {

/// What the iterations that were left out stand for.
struct Skipped {
  /// One jump, decided at `time`.
  struct Gap {
    Cycles time = 0;
    Cycles cycles = 0;
  };

  Cycles cycles = 0;
  Counters counters;            ///< summed over the CPEs
  Cycles busy_cycles = 0;       ///< likewise: those that they would have spent in the loops
  std::vector<Cycles> compute;  ///< for each CPE
};

class SteadyLoops {
 public:
  /// In Job::effort's unit: what looking at a loop may cost, beyond its first two windows. A loop that is not
  /// much dearer than that is run in full.
  static constexpr std::int64_t kUsualEffort = 3'500'000;

  /// `cpes` take part, numbered from 0 over the chip. `effort` may be more or less than the usual.
  SteadyLoops(const Config& config, Job& job, int cpes, std::int64_t effort = kUsualEffort);
  /// Sets Job::stops_at for the job's loops.
  void start();

  bool follows(const Op* loop) const { return followed_[loop - job_.code.ops.data()] != 0; }
  /// Takes a CPE that stopped at, in or after such a loop. It may run on at once.
  void arrive(int number, Core& cpe, Stop stop, const Op* loop);
  void finish(int number);

  const Skipped& skipped() const { return skipped_; }
  const std::vector<Skipped::Gap>& gaps() const { return gaps_; }
  /// An estimate of the variance of `skipped().cycles`.
  double variance() const { return noise_ + doubted_ * doubted_; }

 private:
  /// The start of one iteration, on every CPE. Iterations are numbered as they run, without those left out.
  struct Mark {
    std::int64_t iteration = 0;
    int arrivals = 0;
    std::vector<Cycles> times;
    std::vector<Counters> counters;
    Cycles latest = 0;
    std::int64_t effort = 0;
    Skipped skipped;  ///< by then, in this loop's inner loops or before it
  };

  /// One execution of a loop.
  struct Run {
    const Op* loop = nullptr;
    std::int64_t count = 0;
    std::int64_t effort = 0;
    std::vector<std::int64_t> iteration;  ///< of each CPE: -1 before the loop and `count` after it
    std::vector<std::size_t> next_mark;
    int inside = 0;
    int left = 0;
    int absent = 0;  ///< CPEs that ended without entering
    Cycles began = kNever;
    Cycles last_exit = 0;
    std::vector<Mark> marks;
    std::size_t complete_marks = 0;
    std::size_t first_unused_mark = 0;       ///< where the next window may start
    std::optional<std::int64_t> jumps_left;  ///< chosen when the first two windows agree
    std::int64_t jump_from = -1;             ///< the latest jump
    std::int64_t jump = 0;
    std::vector<LoopValues> earlier;  ///< for each CPE, those of its latest iterations
    std::int64_t compared_from = INT64_MAX;
    bool compares_ahead = false;  ///< and not only just before a jump
    std::int64_t left_out = 0;    ///< in all jumps
    double last_pace = 0;
    double pace_changes = 0;  ///< from window to window: their squares, relative to the pace
    int windows = 0;

    bool holds(int number) const { return iteration[number] >= 0 && iteration[number] < count; }
  };

  /// Between two marks, for the CPEs that are still in the loop.
  struct Pace {
    double cycles = 0;  ///< for an iteration
    double doubt = 0;   ///< the share of that which may be an artefact of CPEs running at different speeds
  };

  using Runs = std::map<std::vector<std::int64_t>, Run>;

  void enter(int number, Core& cpe, const Op* loop);
  void turn(int number, Core& cpe, Run& run);
  void leave(int number, const Core& cpe);
  void complete_marks(Run& run);
  static bool uses_indices(const Mark& from, const Mark& to);
  bool is_even(const Run& run) const;
  std::int64_t foremost(const Run& run) const;
  void start_comparing(Run& run) const;
  void consider(Run& run);
  /// The latest mark that leaves a full window, of at least `iterations` and `effort`, before `end`; or null.
  const Mark* window_before(const Run& run, const Mark& end, std::int64_t iterations,
                            std::int64_t effort) const;
  Pace pace(const Run& run, const Mark& from, const Mark& to) const;
  void jump(Run& run, const Mark& from, const Mark& to, std::int64_t window);
  void account(Run& run, const Mark& from, const Mark& to);
  /// For the windows of any one loop.
  std::int64_t least_effort() const { return std::min(effort_, kUsualEffort); }

  Job& job_;
  int cpes_;
  std::int64_t effort_;
  Cycles shortest_window_;
  std::vector<std::uint8_t> followed_;             ///< by instruction
  Runs runs_;                                      ///< by loop and by the counters of the loops around it
  std::vector<std::vector<Runs::iterator>> open_;  ///< for each CPE, the runs that it is in
  int finished_ = 0;
  Skipped skipped_;
  std::vector<Skipped::Gap> gaps_;
  double noise_ = 0;    ///< the variance that comes from sampling the pace
  double doubted_ = 0;  ///< cycles that may be an artefact
};

}  // namespace swsim::cores
