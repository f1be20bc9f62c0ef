// The CPE's issue rules, as far as a block's instructions need them.
#pragma once

#include <span>

#include "models/config/config.h"
#include "models/isa/instruction.h"

namespace swsim::codegen {

/// A block has only vector operations, on P0, and LDM accesses, on P1.
constexpr int pipe_of(Opcode op) {
  return op >= Opcode::kLoad ? 1 : 0;
}

constexpr bool uses_divider(Opcode op) {
  return op == Opcode::kVDiv || op == Opcode::kVSqrt;
}

constexpr bool is_vector_store(Opcode op) {
  return op == Opcode::kVStore || op == Opcode::kVStoreUnaligned || op == Opcode::kVStoreLane;
}

/// Cycles for which the instruction holds its pipe.
constexpr Cycles occupancy_of(Opcode op) {
  return op == Opcode::kVLoadUnaligned || op == Opcode::kVStoreUnaligned ? 2 : 1;
}

Cycles latency_of(Opcode op, const CpeConfig& cpe);

/// Cycles for one pass when `body` repeats back to back.
Cycles steady_cycles(std::span<const Instruction> body, const CpeConfig& cpe);

}  // namespace swsim::codegen
