// Keeps values in the frame: all the time, or only across calls. A constant is computed again instead.
#pragma once

#include <optional>

#include "sim/athread/backend/liveness.h"

namespace swsim::slave_cc {

class Spiller {
 public:
  explicit Spiller(Routine& routine);

  bool is_constant(Vreg reg) const { return reg < std::ssize(homes_) && homes_[reg].constant; }
  /// Whether the register only carries a spilled value to or from one operation.
  bool is_temporary(Vreg reg) const { return reg >= std::ssize(homes_); }
  int writers(Vreg reg) const { return homes_[reg].writers; }

  void spill(const LiveSet& registers);
  /// The registers must have their places by now: those that live across a call are reloaded into the same.
  void save_around_calls();

 private:
  struct Home {
    int writers = 0;
    double frequency = 0;  ///< of the writers
    int slot = kNone;
    std::optional<Operation> constant;
  };

  Operation slot_access(Vreg value, Opcode narrow, Opcode wide, SourceLine line);
  Operation reload(Vreg value, Vreg to, SourceLine line);
  Operation save(Vreg value, Vreg from, SourceLine line);
  void spill_in(Operation operation, const LiveSet& registers, std::vector<Operation>& out);
  void save_in(BasicBlock& block, std::vector<LiveSet> across, const LiveSet& at_end,
               const LiveSet& saved_at_once);

  Routine& routine_;
  std::vector<Home> homes_;
};

}  // namespace swsim::slave_cc
