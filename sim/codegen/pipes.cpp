#include "sim/codegen/pipes.h"

#include <algorithm>
#include <array>

namespace swsim::codegen {

Cycles steady_cycles(std::span<const Instruction> body, const CpeConfig& cpe) {
  std::array<Cycles, kRegisters> ready{};
  std::array<Cycles, 2> pipe_free{};
  Cycles divider_free = 0;
  Cycles now = 0;
  const auto pass = [&] {
    for (const Instruction& instruction : body) {
      const Opcode op = instruction.op;
      now = std::max(now, pipe_free[pipe_of(op)]);
      for (const Reg reg : {instruction.a, instruction.b, instruction.c, instruction.d}) {
        if (reg != kImmediate) now = std::max(now, ready[reg]);
      }
      if (uses_divider(op)) {
        now = std::max(now, divider_free);
        divider_free = now + cpe.divide_interval;
      }
      pipe_free[pipe_of(op)] = now + 1;
      if (instruction.d != kZero) ready[instruction.d] = now + cpe.latency_of(op);
    }
    return now;
  };
  // The first pass starts on an empty pipeline; the second waits for what the first left in flight.
  const Cycles first = pass();
  return pass() - first;
}

}  // namespace swsim::codegen
