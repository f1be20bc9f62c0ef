// What each macro of format 1 is called and which operands it has: the one table behind the text form and the
// checks.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "models/isa/instruction.h"

namespace swsim {

/// What follows the dot in a mnemonic.
enum class Suffix : std::uint8_t {
  kNone,
  kInteger,  ///< i32 or i64
  kElement,  ///< any element type
  kBus,      ///< row or column
};

struct OpcodeInfo {
  Opcode op;
  std::string_view name;
  /// A letter for each operand, in the order of the text form:
  /// `d`, `a`, `b`, `c` a register; `B` register b or an immediate; `i` the immediate; `t` a branch target;
  /// `m` the address a + imm; `r` the reply word c + imm; `s`, `k`, `g`, `w` a request's size, block, gap
  /// and rows.
  std::string_view operands;
  Suffix suffix = Suffix::kNone;

  bool has(char operand) const { return operands.find(operand) != std::string_view::npos; }
};

/// In the order of Opcode.
std::span<const OpcodeInfo> opcodes();
/// `op` must be a macro.
const OpcodeInfo& info_of(Opcode op);
/// Null if there is none.
const OpcodeInfo* find_macro(std::string_view name);

/// In the order of Element and of Bus.
inline constexpr std::array<std::string_view, 4> kElementNames = {"f64", "f32", "i64", "i32"};
inline constexpr std::array<std::string_view, 2> kBusNames = {"row", "column"};

/// A DMA request has so many operands that the text form names them.
std::string_view request_operand_name(char operand);

/// A macro, note or real instruction with every field that its opcode does not use at its default.
Instruction normalised(const Instruction& instruction);

constexpr bool uses_bus(Opcode op) {
  return op >= Opcode::kPut && op <= Opcode::kBarrier;
}

constexpr bool is_direct_access(Opcode op) {
  return op >= Opcode::kGlobalLoad && op <= Opcode::kGlobalVStoreLane;
}

constexpr bool is_request(Opcode op) {
  return op >= Opcode::kDmaGet && op <= Opcode::kDmaBroadcast;
}

constexpr bool is_dma(Opcode op) {
  return op >= Opcode::kDmaGet && op <= Opcode::kDmaWait;
}

}  // namespace swsim
