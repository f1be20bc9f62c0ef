// A kernel in the form that the interpreter runs: everything that does not depend on a register's value is
// worked out once for all CPEs.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "models/config/config.h"
#include "models/memory/address.h"
#include "models/trace/program.h"

namespace swsim::cores {

/// Registers beyond the program's own, so that `group`, `row` and `column` are plain moves and r0 stays zero.
inline constexpr Reg kGroupRegister = kRegisters;
inline constexpr Reg kRowRegister = kRegisters + 1;
inline constexpr Reg kColumnRegister = kRegisters + 2;
inline constexpr Reg kSinkRegister = kRegisters + 3;
inline constexpr int kDecodedRegisters = kRegisters + 4;

/// Opcodes that issue alike.
enum class Action : std::uint8_t {
  kVector,
  kDivide,
  kAdd,
  kScalar,
  kMultiply,
  kLoad,
  kStore,
  kVectorLoad,
  kVectorStore,
  kSend,
  kLoadSend,
  kGet,
  kBranch,
  kLoop,
  kNext,
  kBarrier,
  kDma,
  kDmaWait,
  kDirect,
  kEnd,
};

/// An unused source is r0, and a scalar's second operand is always register b plus imm.
struct Op {
  Action action = Action::kEnd;
  Reg d = kSinkRegister;
  Reg a = kZero;
  Reg b = kZero;
  Reg c = kZero;
  Opcode opcode = Opcode::kNop;
  Element type = Element::kF64;
  std::uint8_t bus = 0;
  std::uint8_t size = 0;        ///< bytes that an access moves
  std::uint8_t misaligned = 0;  ///< address bits that must be zero
  bool two_cycles = false;      ///< holds P1 for a second cycle
  bool leave_p1 = false;        ///< the next instruction fits only P1
  bool steady = false;
  bool endless = false;  ///< a branch that, once taken, is taken for ever
  /// For each bus, cycles that pass at least from here to the next put.
  std::array<std::uint8_t, 2> quiet{};
  std::int32_t latency = 0;
  /// Instructions from here to a branch's target, to a loop's kNext, or from that back to the loop.
  std::int32_t jump = 0;
  std::int64_t imm = 0;
};

/// One Op for each instruction, then a kEnd. `arguments` are the launch's addresses.
/// Throws InputError for code that this chip cannot run.
std::vector<Op> decode(const Config& config, const Program& program, const Kernel& kernel,
                       std::span<const Address> arguments);

}  // namespace swsim::cores
