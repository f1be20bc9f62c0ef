// The instruction set that the MPE and the CPEs share.
//
// A register holds either a 64-bit integer or a vector of FP64 lanes; r0 reads as zero in both senses.
// FP32 exists in memory only: loads widen and stores narrow, at the same speed as FP64.
#pragma once

#include <cstdint>

namespace swsim {

using Reg = std::uint8_t;
inline constexpr int kRegisters = 32;
inline constexpr int kMaxLanes = 16;
inline constexpr Reg kZero = 0;
/// As operand `b` of a scalar operation, or as a loop's count: use `imm` instead of a register.
inline constexpr Reg kImmediate = 0xFF;

enum class Opcode : std::uint8_t {
  // Scalar integers, on either pipe (kMul on P0): d = a OP b.
  kAdd,
  kSub,
  kMul,
  kAnd,
  kOr,
  kXor,
  kShl,
  kShr,  ///< arithmetic
  kSlt,  ///< 1 if a < b, else 0
  kSeq,
  kSel,     ///< d = a != 0 ? b : c
  kLi,      ///< d = imm
  kGroup,   ///< d = this core group's index
  kRow,     ///< d = this CPE's row
  kColumn,  ///< d = this CPE's column
  kArg,     ///< d = the memory address of the launch's argument number imm
  kNop,

  // Vectors, on P0, lane by lane.
  kVAdd,
  kVSub,
  kVMul,
  kVFma,   ///< d = a * b + c
  kVFnma,  ///< d = c - a * b
  kVDiv,
  kVSqrt,
  kVCmpEq,  ///< 1.0 or 0.0
  kVCmpLt,
  kVCmpLe,
  kVSelEq,     ///< d = a == 0 ? b : c
  kVSelLt,     ///< d = a < 0 ? b : c
  kVRoundF32,  ///< d = a, rounded to the nearest FP32
  kVAnd,       ///< this and the next five work on each lane's 64 bits
  kVOr,
  kVXor,
  kVAddInt,
  kVShl,      ///< by imm
  kVShr,      ///< by imm, logical
  kVInsert,   ///< d = a, with lane imm taken from lane 0 of b
  kVExtract,  ///< every lane of d = lane imm of a
  kVShuffle,  ///< lane i of d = lane (i xor imm) of a
  kIntToVec,  ///< every lane of d = the integer a
  kVecToInt,  ///< d = lane 0 of a, truncated. Only in a kernel that `computes_indices`

  // LDM, on P1, at address a + imm. A load writes d and a store reads b. `type` gives the element.
  kLoad,            ///< an integer (kI32 or kI64)
  kStore,           ///< an integer
  kVLoad,           ///< a vector, aligned to its own size
  kVStore,          ///< a vector, aligned to its own size
  kVLoadUnaligned,  ///< aligned to an element only; holds P1 for two cycles
  kVStoreUnaligned,
  kVLoadSplat,  ///< one element into every lane
  kVStoreLane,  ///< lane 0 only

  // Main memory without DMA, on P1; operands as for LDM. The MPE goes through its caches.
  kGlobalLoad,
  kGlobalStore,
  kGlobalVLoad,
  kGlobalVStore,
  kGlobalVLoadSplat,
  kGlobalVStoreLane,

  // Register buses, on P1. `bus` is the row's or the column's.
  kPut,                 ///< sends vector a to position b (register or imm) on the bus
  kBroadcast,           ///< sends vector a to every other CPE on the bus
  kGet,                 ///< d = the oldest item received
  kLoadBroadcast,       ///< kVLoad of FP64, and the result is also broadcast
  kLoadSplatBroadcast,  ///< kVLoadSplat of FP64, and the result is also broadcast
  kBarrier,             ///< waits for every CPE on the bus

  // DMA, on P1. LDM address a, memory address b, and `dma`. Completion adds one to the 64-bit reply
  // word at LDM address c + imm.
  kDmaGet,
  kDmaPut,
  kDmaBroadcast,  ///< a get that lands, with its reply, in every CPE of the rows in `dma.rows`
  kDmaWait,       ///< polls until the reply word at c + imm is at least register a

  // Control. Branches are on P1, test register a, and go to instruction number imm. They may not enter
  // or leave a loop.
  kBranchZero,
  kBranchNotZero,
  kBranchNegative,
  kBranchNotNegative,
  kJump,
  /// Runs the code up to the matching kNext b times (register or imm; not at all if b <= 0), with d
  /// counting from 0. The body must not write d. Issues as one integer instruction.
  kLoop,
  kNext,  ///< issues as an integer add on the counter, then a branch that depends on it
};

enum class Element : std::uint8_t { kF64, kF32, kI64, kI32 };
enum class Bus : std::uint8_t { kRow, kColumn };

constexpr int bytes_of(Element element) {
  return element == Element::kF64 || element == Element::kI64 ? 8 : 4;
}

/// Registers that hold the shape of a DMA request. The LDM side is packed.
struct DmaOperands {
  Reg size = kZero;   ///< bytes in all, a multiple of 4; with 0 the reply comes at once
  Reg block = kZero;  ///< contiguous bytes in memory; 0 for one block
  Reg gap = kZero;    ///< bytes skipped after each block
  Reg rows = kZero;   ///< kDmaBroadcast: a bit for each row

  bool operator==(const DmaOperands&) const = default;
};

struct Instruction {
  Opcode op = Opcode::kNop;
  Reg d = kZero;
  Reg a = kZero;
  Reg b = kZero;
  Reg c = kZero;
  std::int64_t imm = 0;
  Element type = Element::kF64;
  Bus bus = Bus::kRow;
  /// kLoop: the program's promise that iterations are alike and take their addresses from the counter
  /// alone, with the same count on every CPE. It stays a valid program if all CPEs leave out the same
  /// even number of iterations, other than the first and the last two. `fast` mode may then do so.
  bool steady = false;
  DmaOperands dma;
  int line = 0;  ///< in the trace file, or 0

  bool operator==(const Instruction&) const = default;
};

}  // namespace swsim
