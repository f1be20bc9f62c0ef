// The issue rules (swDNN VI-A, Thesis p27). Instructions issue in order, at most one a pipe and cycle, once
// no register that they read or write has a result in flight.
#pragma once

#include <algorithm>
#include <array>

#include "models/base/units.h"

namespace swsim::cores {

struct Pipeline {
  Cycles now = 0;  ///< when the last instruction issued, or the last cycle of a stall after it
  Cycles p0 = 0;   ///< when the pipe can take the next one
  Cycles p1 = 0;
  Cycles active = 0;  ///< cycles in which something issued

  /// Each of these issues an instruction whose registers are ready at `ready`, and returns when.
  Cycles issue_p0(Cycles ready) {
    p0 = issue_at(std::max(std::max(now, p0), ready)) + 1;
    return now;
  }

  Cycles issue_p1(Cycles ready) {
    p1 = issue_at(earliest_p1(ready)) + 1;
    return now;
  }

  /// An instruction that fits either pipe prefers P1, unless the next one needs that.
  Cycles issue_either(Cycles ready, bool leave_p1) {
    const Cycles time = issue_at(std::max(std::max(now, std::min(p0, p1)), ready));
    const bool on_p0 = p1 > time || (leave_p1 && p0 <= time);
    p0 = on_p0 ? time + 1 : p0;
    p1 = on_p0 ? p1 : time + 1;
    return time;
  }

  Cycles earliest_p1(Cycles ready) const { return std::max(std::max(now, p1), ready); }

  /// The empty cycles that an instruction which could issue at `earliest` adds by waiting for `time`.
  Cycles stall(Cycles earliest, Cycles time) const {
    return std::max<Cycles>(time - std::max(earliest, now + 1), 0);
  }

  /// Nothing more issues before `time`.
  void hold(Cycles time) {
    now = std::max(now, time - 1);
    p0 = std::max(p0, time);
    p1 = std::max(p1, time);
  }

  /// The end of the cycles that are accounted for.
  Cycles elapsed() const { return now + 1; }

 private:
  Cycles issue_at(Cycles time) {
    active += time != now ? 1 : 0;
    now = time;
    return time;
  }
};

/// What a CPE has done since the launch began.
struct Counters {
  enum Index {
    kInstructions,
    kActive,   ///< cycles in which something issued
    kCompute,  ///< those of them with a vector instruction on P0
    kBusStall,
    kBarrierStall,
    kDmaStall,
    kMemoryStall,
    kBytesRead,  ///< from main memory
    kBytesWritten,
    kIndexAccesses,  ///< requests and direct accesses that touch an index array
    kCount
  };

  std::array<std::int64_t, kCount> values{};

  std::int64_t& operator[](Index index) { return values[index]; }
  std::int64_t operator[](Index index) const { return values[index]; }

  void add(const Counters& other, std::int64_t times = 1) {
    for (int index = 0; index < kCount; ++index) values[index] += other.values[index] * times;
  }

  Counters since(const Counters& earlier) const {
    Counters difference = *this;
    difference.add(earlier, -1);
    return difference;
  }
};

}  // namespace swsim::cores
