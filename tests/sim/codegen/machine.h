// A plain interpreter for a block's instructions, with one lane. It shares no code with the scheduler.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "sim/codegen/block.h"

namespace swsim::test {

inline constexpr Bytes kScratchBase = 1 << 15;
inline constexpr CpeConfig kCpe{.ldm = 1 << 16,
                                .vector_lanes = 4,
                                .latency = {.integer = 1,
                                            .multiply = 5,
                                            .fma = 7,
                                            .compare = 2,
                                            .select = 2,
                                            .convert = 7,
                                            .vector_integer = 1,
                                            .divide = 34,
                                            .load = 4,
                                            .get = 1},
                                .divide_interval = 17,
                                .taken_branch = 0};

/// r1 to r`count`.
inline std::vector<Reg> first_registers(int count) {
  std::vector<Reg> registers(count);
  std::iota(registers.begin(), registers.end(), 1);
  return registers;
}

inline double lane_result(Opcode op, double a, double b, double c, std::int64_t imm) {
  const auto x = std::bit_cast<std::uint64_t>(a);
  const auto y = std::bit_cast<std::uint64_t>(b);
  // clang-format off
  switch (op) {
    case Opcode::kVAdd: return a + b;
    case Opcode::kVSub: return a - b;
    case Opcode::kVMul: return a * b;
    case Opcode::kVFma: return std::fma(a, b, c);
    case Opcode::kVFnma: return std::fma(-a, b, c);
    case Opcode::kVDiv: return a / b;
    case Opcode::kVSqrt: return std::sqrt(a);
    case Opcode::kVCmpEq: return a == b ? 1 : 0;
    case Opcode::kVCmpLt: return a < b ? 1 : 0;
    case Opcode::kVCmpLe: return a <= b ? 1 : 0;
    case Opcode::kVSelEq: return a == 0 ? b : c;
    case Opcode::kVSelLt: return a < 0 ? b : c;
    case Opcode::kVAnd: return std::bit_cast<double>(x & y);
    case Opcode::kVOr: return std::bit_cast<double>(x | y);
    case Opcode::kVXor: return std::bit_cast<double>(x ^ y);
    case Opcode::kVAddInt: return std::bit_cast<double>(x + y);
    case Opcode::kVShl: return std::bit_cast<double>(x << imm);
    case Opcode::kVShr: return std::bit_cast<double>(x >> imm);
    case Opcode::kLi: return std::bit_cast<double>(imm);
    default: throw std::logic_error("not an instruction of a block");
  }
  // clang-format on
}

/// Every base register is r0.
struct Machine {
  std::array<double, kRegisters> registers{};
  std::map<Bytes, double> ldm;

  void run(const std::vector<Instruction>& code) {
    for (const Instruction& i : code) {
      if (i.op == Opcode::kVLoad || i.op == Opcode::kVLoadSplat || i.op == Opcode::kVLoadUnaligned) {
        registers.at(i.d) = ldm.at(i.imm);
      } else if (i.op == Opcode::kVStore || i.op == Opcode::kStore) {
        ldm[i.imm] = registers.at(i.b);
      } else {
        registers.at(i.d) = lane_result(i.op, registers.at(i.a), registers.at(i.b), registers.at(i.c), i.imm);
      }
    }
  }

  /// Schedules the block and runs what precedes its body.
  ScheduledBlock prepare(const Block& block, int free) {
    Scratch scratch(kScratchBase, kCpe.vector_lanes);
    ScheduledBlock scheduled = schedule(block, kCpe, first_registers(free), scratch);
    run(scratch.initialise(1));
    run(scheduled.setup);
    return scheduled;
  }
};

inline Var load_vector(Block& block, int index) {
  return block.load(Opcode::kVLoad, Element::kF64, kZero, 32 * index);
}

inline void store_vector(Block& block, Var value, int index) {
  block.store(Opcode::kVStore, Element::kF64, value, kZero, 32 * index);
}

}  // namespace swsim::test
