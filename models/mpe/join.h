#pragma once

#include <algorithm>
#include <exception>
#include <systemc>

#include "models/memory/clock.h"

namespace swsim::cores {

/// SystemC's time in cycles, and back.
class Timebase {
 public:
  explicit Timebase(const Config& config) : clock_(config) {}

  Cycles now() const { return clock_.cycles(ticks_now()); }
  sc_core::sc_time until(Cycles time) const {
    return sc_core::sc_time::from_value(std::max<Ticks>(clock_.ticks(time) - ticks_now(), 0));
  }

 private:
  static Ticks ticks_now() { return static_cast<Ticks>(sc_core::sc_time_stamp().value()); }

  Clock clock_;
};

/// Where the core groups of a launch meet again. A fault ends the launch at once and stops the chip for good.
class Join {
 public:
  void expect(int groups) {
    running_ = groups;
    last_ = 0;
  }

  /// A group's work ends at `time`, which may lie ahead of SystemC's.
  void arrive(Cycles time) {
    last_ = std::max(last_, time);
    if (--running_ == 0) changed_.notify(sc_core::SC_ZERO_TIME);
  }

  /// Runs a step of a SystemC process, whose exception must reach the thread that waits.
  template <class Step>
  void guard(Step step) {
    if (fault_) return;
    try {
      step();
    } catch (...) {
      fault_ = std::current_exception();
      changed_.notify(sc_core::SC_ZERO_TIME);
    }
  }

  /// From a thread. Returns when the last group ends, or throws what one of them threw.
  Cycles wait() {
    while (running_ > 0 && !fault_) sc_core::wait(changed_);
    if (fault_) std::rethrow_exception(fault_);
    return last_;
  }

  bool failed() const { return static_cast<bool>(fault_); }

 private:
  int running_ = 0;
  Cycles last_ = 0;
  std::exception_ptr fault_;
  sc_core::sc_event changed_;
};

}  // namespace swsim::cores
