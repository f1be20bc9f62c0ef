// What the table says of each real instruction, apart from its meaning.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "models/isa/instruction.h"

namespace swsim {

enum class Pipe : std::uint8_t { kP0, kP1, kEither };

enum class ExecutionUnit : std::uint8_t {
#define SWSIM_UNIT(name, ...) name,
  SWSIM_UNITS(SWSIM_UNIT)
#undef SWSIM_UNIT
};

enum class Role : std::uint8_t {
  kScalar,  ///< computes lane 0
  kVector,  ///< computes every lane
  kLoad,
  kStore,
  kLoadAndSend,
  kFetchAndAdd,
  kPut,
  kGet,
  kBarrier,
  kDma,
  kReadControl,
  kNothing,
  kBranch,  ///< on a condition
  kJump,
  kIndirectJump,
};

/// An element in memory. A register holds an FP32, FP16 (kHalf) or BF16 (kBrain) value as a double.
enum class Stored : std::uint8_t { kU8, kU16, kI32, kBits64, kSingle, kDouble, kHalf, kBrain };

constexpr bool is_half(Stored stored) {
  return stored >= Stored::kHalf;
}

/// Which lanes an access moves.
enum class Lanes : std::uint8_t {
  kOne,    ///< lane 0
  kEvery,  ///< one element into every lane
  kWhole,  ///< a vector, aligned to its size
  kLow,    ///< the first lanes of an unaligned vector: from the address up to the next aligned one
  kHigh,   ///< its last lanes: from the aligned address below up to this one, where the vector ends
};

struct Behaviour {
  Role role = Role::kScalar;
  Stored stored = Stored::kBits64;
  Lanes lanes = Lanes::kOne;
  Bus bus = Bus::kRow;
};

struct InstructionInfo : Behaviour {
  Opcode op = Opcode::nop;
  std::string_view mnemonic;
  /// A letter for each operand, in the assembler's order: `d`, `a`, `b`, `c` that register; `B` register b or
  /// a literal; `W` the same, with the literal in every 32-bit lane; `C` register c or a literal; `i` a
  /// number; `m` the address a + imm; `t` a branch target; `j` the target in register a.
  std::string_view operands;
  ExecutionUnit unit = ExecutionUnit::kInteger;
  Pipe pipe = Pipe::kEither;

  constexpr bool has(char operand) const { return operands.find(operand) != std::string_view::npos; }
  constexpr bool accesses() const { return role >= Role::kLoad && role <= Role::kFetchAndAdd; }
  constexpr bool uses_bus() const {
    return role == Role::kLoadAndSend || (role >= Role::kPut && role <= Role::kBarrier);
  }
};

/// In the order of Opcode.
std::span<const InstructionInfo> instruction_set();
/// `op` must be real.
const InstructionInfo& instruction_info(Opcode op);
/// Null if there is none.
const InstructionInfo* find_instruction(std::string_view mnemonic);

constexpr int bytes_of(Stored stored) {
  return stored == Stored::kU8                                 ? 1
         : stored == Stored::kU16 || is_half(stored)           ? 2
         : stored == Stored::kI32 || stored == Stored::kSingle ? 4
                                                               : 8;
}

/// What a lane of a vector takes in memory. Integers lie two to a lane.
constexpr int lane_bytes(Stored stored) {
  return stored == Stored::kSingle ? 4 : is_half(stored) ? 2 : 8;
}

/// The lanes that a register keeps. A DMA descriptor needs four, however short the vectors are.
constexpr int register_lanes(int vector_lanes) {
  return vector_lanes < 4 ? 4 : vector_lanes;
}

/// The bit of a put's operand that makes it a broadcast. The bits below it are the position.
constexpr int broadcast_bit(int bus_length) {
  return bus_length <= 8 ? 8 : bus_length <= 16 ? 16 : 32;
}

/// The operands of `rcsr`.
enum ControlRegister : std::uint8_t {
  kNumberCsr = 0,
  kRowCsr = 1,
  kColumnCsr = 2,
  kCyclesCsr = 4,
  kRowEmptyCsr = 0x34,
  kColumnEmptyCsr = 0x35,
  kSendFullCsr = 0x36,
};

/// The operand of `fcvtdlr`.
enum Rounding : std::uint8_t { kTowardZero = 4, kDown = 5, kToNearest = 6, kUp = 7 };

/// What an instruction computes from sources that have one value in all their lanes; for folding constants.
/// Nothing unless it is a scalar operation, or a vector one whose lanes then all agree.
std::optional<std::int64_t> evaluate(Opcode op, std::int64_t a, std::int64_t b, std::int64_t c,
                                     std::optional<std::int64_t> literal, int lanes);

}  // namespace swsim
