// One instruction of a kernel: a real one of table.h, a macro of the trace's format 1, or a note.
#pragma once

#include <cstdint>

#include "models/isa/table.h"

namespace swsim {

/// Register 0 reads as zero. Assembly calls it $31, and register n + 1 $n; format 1 calls register n rn.
using Reg = std::uint8_t;
inline constexpr int kRegisters = 32;
/// Macros also use hidden registers, which follow the chip's own.
inline constexpr int kAllRegisters = 63;
inline constexpr int kMaxLanes = 16;
inline constexpr int kInstructionBytes = 4;
inline constexpr Reg kZero = 0;
/// The register that assembly calls $number.
constexpr Reg assembly_register(int number) {
  return static_cast<Reg>((number + 1) % kRegisters);
}
/// As operand `b` of a scalar operation, or as a loop's count: use `imm` instead of a register.
inline constexpr Reg kImmediate = 0xFF;

enum class Opcode : std::uint16_t {
  // Format 1's macros. For them a register holds an integer or a vector of FP64 lanes.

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
  kVLoadUnaligned,  ///< aligned to an element only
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
  /// counting from 0. The body must not write d.
  kLoop,
  kNext,

  /// Notes take no time and no room. They tell `fast` mode of a loop: it begins after kLoopNote, and ends
  /// with
  /// the branch before kEndNote. Each iteration adds `step` to register a, and the last one makes that equal
  /// to b (register or imm). With the zero register for a, the code between them runs once.
  kLoopNote,
  kEndNote,

// The real instructions, by their mnemonics. Sources are a, b and c in the assembler's order, except that an
// address is always a + imm and a store's value b. A branch goes to instruction number imm.
#define SWSIM_MNEMONIC(mnemonic, ...) mnemonic,
  SWSIM_INSTRUCTIONS(SWSIM_MNEMONIC)
#undef SWSIM_MNEMONIC
};

constexpr bool is_macro(Opcode op) {
  return op <= Opcode::kNext;
}

constexpr bool is_real(Opcode op) {
  return op > Opcode::kEndNote;
}

/// Whether `imm` is the number of an instruction to go to.
constexpr bool is_branch(Opcode op) {
  return (op >= Opcode::kBranchZero && op <= Opcode::kJump) || (op >= Opcode::beq && op <= Opcode::bsr);
}

/// Where a real load or store is meant to go. The address alone decides where it does go, and with kLdm or
/// kMemory the other place is a fault. `fast` mode extrapolates loops only around accesses marked kMemory.
enum class Space : std::uint8_t { kAny, kLdm, kMemory };

/// Format 1's macros take the first four.
enum class Element : std::uint8_t { kF64, kF32, kI64, kI32, kF16, kBF16 };
enum class Bus : std::uint8_t { kRow, kColumn };

constexpr int bytes_of(Element element) {
  return element == Element::kF64 || element == Element::kI64 ? 8 : element >= Element::kF16 ? 2 : 4;
}

/// Whether it is floating, and all its values are FP32 values.
constexpr bool fits_single(Element element) {
  return element == Element::kF32 || element >= Element::kF16;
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
  /// Of a loop: the program's promise that iterations are alike and take their addresses from the counter
  /// alone, with the same count on every CPE. It stays a valid program if all CPEs leave out the same
  /// even number of iterations, other than the first and the last two. `fast` mode may then do so.
  bool steady = false;
  DmaOperands dma;
  int line = 0;           ///< in the trace file, or 0
  std::int32_t step = 0;  ///< kLoopNote
  Space space = Space::kAny;
  /// A real put or request that stands for a macro keeps format 1's meaning: no position broadcasts, the
  /// reply word has 64 bits, and the registers in `dma` count in full.
  bool format1 = false;

  bool operator==(const Instruction&) const = default;
};

}  // namespace swsim
