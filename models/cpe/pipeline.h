// The issue rules (swDNN VI-A, Thesis p27). Instructions issue in order, at most one a pipe and cycle, once
// no register that they read or write has a result in flight.
#pragma once

#include <algorithm>
#include <array>

#include "models/base/units.h"
#include "models/cpe/counters.h"

namespace swsim::cores {

/// Unlike std::max it takes no addresses, which would keep the interpreter's state out of the host's
/// registers.
constexpr Cycles later(Cycles a, Cycles b) {
  return a > b ? a : b;
}

struct Pipeline {
  Cycles now = 0;  ///< when the last instruction issued, or the last cycle of a stall after it
  Cycles p0 = 0;   ///< when the pipe can take the next one
  Cycles p1 = 0;
  Cycles active = 0;          ///< cycles in which something issued
  std::int64_t chose_p0 = 0;  ///< instructions that would have fitted P1 too

  /// Each of these issues an instruction whose registers are ready at `ready`, and returns when.
  Cycles issue_p0(Cycles ready) {
    p0 = issue_at(later(later(now, p0), ready)) + 1;
    return now;
  }

  Cycles issue_p1(Cycles ready) {
    p1 = issue_at(earliest_p1(ready)) + 1;
    return now;
  }

  /// An instruction that fits either pipe prefers P1, unless the next one needs that.
  Cycles issue_either(Cycles ready, bool leave_p1) {
    const Cycles time = issue_at(earliest_on_either(ready));
    const bool on_p0 = p1 > time || (leave_p1 && p0 <= time);
    chose_p0 += on_p0 ? 1 : 0;
    p0 = on_p0 ? time + 1 : p0;
    p1 = on_p0 ? p1 : time + 1;
    return time;
  }

  Cycles earliest_p1(Cycles ready) const { return later(later(now, p1), ready); }

  Cycles earliest_on_either(Cycles ready) const { return later(later(now, (p0 < p1 ? p0 : p1)), ready); }

  /// The empty cycles that an instruction which could issue at `earliest` adds by waiting for `time`.
  Cycles stall(Cycles earliest, Cycles time) const { return later(time - later(earliest, now + 1), 0); }

  /// Nothing more issues before `time`.
  void hold(Cycles time) {
    now = later(now, time - 1);
    p0 = later(p0, time);
    p1 = later(p1, time);
  }

  /// The end of the cycles that are accounted for.
  Cycles elapsed() const { return now + 1; }

  void count_in(Counters& counts) const {
    counts[Counters::kActive] += active;
    counts[Counters::kOnP0] += chose_p0;
    counts[Counters::kOnP1] -= chose_p0;
  }

 private:
  Cycles issue_at(Cycles time) {
    active += time != now ? 1 : 0;
    now = time;
    return time;
  }
};

}  // namespace swsim::cores
