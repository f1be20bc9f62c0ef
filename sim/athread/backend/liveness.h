// Which registers hold a value that is still to be read.
#pragma once

#include <llvm/ADT/SparseBitVector.h>

#include "sim/athread/backend/machine.h"

namespace swsim::slave_cc {

using LiveSet = llvm::SparseBitVector<>;

/// Whether the register holds values, unlike $sp and $31.
constexpr bool is_tracked(Vreg reg) {
  return reg != kStackPointer && reg != kZeroRegister;
}

/// At the end of each block.
std::vector<LiveSet> live_at_ends(const Routine& routine);

/// From what is live after the operation to what is live before it.
void step_back(const Operation& operation, LiveSet& live);

}  // namespace swsim::slave_cc
