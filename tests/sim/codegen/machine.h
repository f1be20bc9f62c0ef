// Runs a block's instructions one after another. It shares no code with the scheduler.
#pragma once

#include <array>
#include <bit>
#include <map>
#include <numeric>
#include <vector>

#include "models/isa/meaning.h"
#include "sim/codegen/block.h"

namespace swsim::test {

inline constexpr Bytes kScratchBase = 24 << 10;

inline const Config& block_chip() {
  static const Config config = load_config("sw26010", {"cpe.latency.compare=2"});
  return config;
}

inline Block new_block() {
  return Block(block_chip().cpe);
}

/// Registers 1 to `count`.
inline std::vector<Reg> first_registers(int count) {
  std::vector<Reg> registers(count);
  std::iota(registers.begin(), registers.end(), 1);
  return registers;
}

/// Every base register is the zero register. Tests see one lane, and loads put NaN with every bit set in the
/// others, so that what leaks between lanes shows.
struct Machine {
  static constexpr int kLanes = 4;
  static constexpr int kSeen = 2;
  using Vector = std::array<std::int64_t, kLanes>;

  std::array<double, kRegisters> registers{};
  std::map<Bytes, double> ldm;

  void run(const std::vector<Instruction>& code) {
    for (const Instruction& i : code) {
      const InstructionInfo& info = instruction_info(i.op);
      const Vector a = read(i.a);
      const Vector b = read(i.b);
      const Vector c = read(i.c);
      const isa::Sources sources{a.data(), b.data(), c.data(), i.imm};
      if (info.role == Role::kStore) {
        ldm[i.imm] = std::bit_cast<double>(b[kSeen]);
        continue;
      }
      Vector& result = others_.at(i.d);
      if (info.role == Role::kLoad) {
        result.fill(-1);
        result[kSeen] = std::bit_cast<std::int64_t>(ldm.at(i.imm));
      } else if (info.role == Role::kScalar) {
        result.fill(isa::scalar_result(i.op, sources));
      } else {
        isa::vector_result(i.op, sources, kLanes, result.data());
      }
      registers[i.d] = std::bit_cast<double>(result[kSeen]);
    }
  }

  /// Schedules the block and runs what precedes its body.
  ScheduledBlock prepare(const Block& block, int free) {
    Scratch scratch(kScratchBase, kLanes);
    ScheduledBlock scheduled = schedule(block, first_registers(free), scratch);
    Emitter start(block_chip());
    scratch.initialise(start, 1);
    start.append(scheduled.setup);
    run(start.take());
    return scheduled;
  }

 private:
  Vector read(Reg reg) const {
    if (reg == kImmediate) return {};
    Vector lanes = others_.at(reg);
    lanes[kSeen] = std::bit_cast<std::int64_t>(registers[reg]);
    return lanes;
  }

  std::array<Vector, kRegisters> others_{};
};

inline Var load_vector(Block& block, int index) {
  return block.load(Lanes::kWhole, Element::kF64, kZero, 32 * index);
}

inline void store_vector(Block& block, Var value, int index) {
  block.store(Lanes::kWhole, Element::kF64, value, kZero, 32 * index);
}

}  // namespace swsim::test
