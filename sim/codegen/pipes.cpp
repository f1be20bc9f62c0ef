#include "sim/codegen/pipes.h"

#include <algorithm>
#include <array>

namespace swsim::codegen {

Cycles latency_of(Opcode op, const CpeConfig& cpe) {
  switch (op) {
    case Opcode::kVAdd:
    case Opcode::kVSub:
    case Opcode::kVMul:
    case Opcode::kVFma:
    case Opcode::kVFnma:
      return cpe.latency.fma;
    case Opcode::kVDiv:
    case Opcode::kVSqrt:
      return cpe.latency.divide;
    case Opcode::kVCmpEq:
    case Opcode::kVCmpLt:
    case Opcode::kVCmpLe:
      return cpe.latency.compare;
    case Opcode::kVSelEq:
    case Opcode::kVSelLt:
      return cpe.latency.select;
    case Opcode::kVRoundF32:
    case Opcode::kIntToVec:
    case Opcode::kVecToInt:
      return cpe.latency.convert;
    case Opcode::kVLoad:
    case Opcode::kVLoadSplat:
      return cpe.latency.load;
    case Opcode::kVLoadUnaligned:
      return cpe.latency.load + 1;
    default:
      return is_vector_store(op) ? 1 : cpe.latency.vector_integer;
  }
}

Cycles steady_cycles(std::span<const Instruction> body, const CpeConfig& cpe) {
  std::array<Cycles, kRegisters> ready{};
  std::array<Cycles, 2> pipe_free{};
  Cycles divider_free = 0;
  Cycles now = 0;
  const auto pass = [&] {
    for (const Instruction& instruction : body) {
      const Opcode op = instruction.op;
      now = std::max({now, pipe_free[pipe_of(op)], ready[instruction.a], ready[instruction.b],
                      ready[instruction.c], ready[instruction.d]});
      if (uses_divider(op)) {
        now = std::max(now, divider_free);
        divider_free = now + cpe.divide_interval;
      }
      pipe_free[pipe_of(op)] = now + occupancy_of(op);
      if (instruction.d != kZero) ready[instruction.d] = now + latency_of(op, cpe);
    }
    return now;
  };
  // The first pass starts on an empty pipeline; the second waits for what the first left in flight.
  const Cycles first = pass();
  return pass() - first;
}

}  // namespace swsim::codegen
