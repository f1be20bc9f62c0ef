// The CPE's issue rules, as far as a block's instructions need them.
#pragma once

#include <span>

#include "models/config/config.h"
#include "models/isa/instruction_set.h"

namespace swsim::codegen {

/// A block's computations are on P0, and its LDM accesses on P1.
inline int pipe_of(Opcode op) {
  return instruction_info(op).pipe == Pipe::kP1 ? 1 : 0;
}

inline bool uses_divider(Opcode op) {
  return instruction_info(op).unit == ExecutionUnit::kDivide;
}

/// Cycles for one pass when `body` repeats back to back.
Cycles steady_cycles(std::span<const Instruction> body, const CpeConfig& cpe);

}  // namespace swsim::codegen
