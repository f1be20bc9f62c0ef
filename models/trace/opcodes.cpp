#include "models/trace/opcodes.h"

#include <iterator>

namespace swsim {
namespace {

constexpr OpcodeInfo kOpcodeTable[] = {
    {Opcode::kAdd, "add", "daB"},
    {Opcode::kSub, "sub", "daB"},
    {Opcode::kMul, "mul", "daB"},
    {Opcode::kAnd, "and", "daB"},
    {Opcode::kOr, "or", "daB"},
    {Opcode::kXor, "xor", "daB"},
    {Opcode::kShl, "shl", "daB"},
    {Opcode::kShr, "shr", "daB"},
    {Opcode::kSlt, "slt", "daB"},
    {Opcode::kSeq, "seq", "daB"},
    {Opcode::kSel, "sel", "daBc"},
    {Opcode::kLi, "li", "di"},
    {Opcode::kGroup, "group", "d"},
    {Opcode::kRow, "row", "d"},
    {Opcode::kColumn, "column", "d"},
    {Opcode::kArg, "arg", "di"},
    {Opcode::kNop, "nop", ""},
    {Opcode::kVAdd, "vadd", "dab"},
    {Opcode::kVSub, "vsub", "dab"},
    {Opcode::kVMul, "vmul", "dab"},
    {Opcode::kVFma, "vfma", "dabc"},
    {Opcode::kVFnma, "vfnma", "dabc"},
    {Opcode::kVDiv, "vdiv", "dab"},
    {Opcode::kVSqrt, "vsqrt", "da"},
    {Opcode::kVCmpEq, "vcmpeq", "dab"},
    {Opcode::kVCmpLt, "vcmplt", "dab"},
    {Opcode::kVCmpLe, "vcmple", "dab"},
    {Opcode::kVSelEq, "vseleq", "dabc"},
    {Opcode::kVSelLt, "vsellt", "dabc"},
    {Opcode::kVRoundF32, "vroundf32", "da"},
    {Opcode::kVAnd, "vand", "dab"},
    {Opcode::kVOr, "vor", "dab"},
    {Opcode::kVXor, "vxor", "dab"},
    {Opcode::kVAddInt, "vaddint", "dab"},
    {Opcode::kVShl, "vshl", "dai"},
    {Opcode::kVShr, "vshr", "dai"},
    {Opcode::kVInsert, "vinsert", "dabi"},
    {Opcode::kVExtract, "vextract", "dai"},
    {Opcode::kVShuffle, "vshuffle", "dai"},
    {Opcode::kIntToVec, "int_to_vec", "da"},
    {Opcode::kVecToInt, "vec_to_int", "da"},
    {Opcode::kLoad, "load", "dm", Suffix::kInteger},
    {Opcode::kStore, "store", "bm", Suffix::kInteger},
    {Opcode::kVLoad, "vload", "dm", Suffix::kElement},
    {Opcode::kVStore, "vstore", "bm", Suffix::kElement},
    {Opcode::kVLoadUnaligned, "vload_unaligned", "dm", Suffix::kElement},
    {Opcode::kVStoreUnaligned, "vstore_unaligned", "bm", Suffix::kElement},
    {Opcode::kVLoadSplat, "vload_splat", "dm", Suffix::kElement},
    {Opcode::kVStoreLane, "vstore_lane", "bm", Suffix::kElement},
    {Opcode::kGlobalLoad, "global_load", "dm", Suffix::kInteger},
    {Opcode::kGlobalStore, "global_store", "bm", Suffix::kInteger},
    {Opcode::kGlobalVLoad, "global_vload", "dm", Suffix::kElement},
    {Opcode::kGlobalVStore, "global_vstore", "bm", Suffix::kElement},
    {Opcode::kGlobalVLoadSplat, "global_vload_splat", "dm", Suffix::kElement},
    {Opcode::kGlobalVStoreLane, "global_vstore_lane", "bm", Suffix::kElement},
    {Opcode::kPut, "put", "aB", Suffix::kBus},
    {Opcode::kBroadcast, "broadcast", "a", Suffix::kBus},
    {Opcode::kGet, "get", "d", Suffix::kBus},
    {Opcode::kLoadBroadcast, "load_broadcast", "dm", Suffix::kBus},
    {Opcode::kLoadSplatBroadcast, "load_splat_broadcast", "dm", Suffix::kBus},
    {Opcode::kBarrier, "barrier", "", Suffix::kBus},
    {Opcode::kDmaGet, "dma_get", "abskgr"},
    {Opcode::kDmaPut, "dma_put", "abskgr"},
    {Opcode::kDmaBroadcast, "dma_broadcast", "abskgwr"},
    {Opcode::kDmaWait, "dma_wait", "ra"},
    {Opcode::kBranchZero, "branch_zero", "at"},
    {Opcode::kBranchNotZero, "branch_not_zero", "at"},
    {Opcode::kBranchNegative, "branch_negative", "at"},
    {Opcode::kBranchNotNegative, "branch_not_negative", "at"},
    {Opcode::kJump, "jump", "t"},
    {Opcode::kLoop, "loop", "dB"},
    {Opcode::kNext, "next", ""},
};

constexpr bool table_follows_the_enum() {
  int index = 0;
  for (const OpcodeInfo& info : kOpcodeTable) {
    if (static_cast<int>(info.op) != index++) return false;
  }
  return index == static_cast<int>(Opcode::kNext) + 1;
}
static_assert(table_follows_the_enum());

}  // namespace

std::span<const OpcodeInfo> opcodes() {
  return kOpcodeTable;
}

const OpcodeInfo& info_of(Opcode op) {
  return kOpcodeTable[static_cast<int>(op)];
}

std::string_view request_operand_name(char operand) {
  constexpr std::string_view kNames[] = {"ldm", "memory", "size", "block", "gap", "rows", "reply"};
  return kNames[info_of(Opcode::kDmaBroadcast).operands.find(operand)];
}

Instruction normalised(const Instruction& instruction) {
  const OpcodeInfo& info = info_of(instruction.op);
  Instruction result{.op = instruction.op, .line = instruction.line};
  for (const char operand : info.operands) {
    if (operand == 'd') result.d = instruction.d;
    if (operand == 'a' || operand == 'm') result.a = instruction.a;
    if (operand == 'b' || operand == 'B') result.b = instruction.b;
    if (operand == 'c' || operand == 'r') result.c = instruction.c;
    if (operand == 's') result.dma.size = instruction.dma.size;
    if (operand == 'k') result.dma.block = instruction.dma.block;
    if (operand == 'g') result.dma.gap = instruction.dma.gap;
    if (operand == 'w') result.dma.rows = instruction.dma.rows;
    const bool immediate = operand == 'i' || operand == 't' || operand == 'm' || operand == 'r' ||
                           (operand == 'B' && instruction.b == kImmediate);
    if (immediate) result.imm = instruction.imm;
  }
  if (info.suffix == Suffix::kInteger || info.suffix == Suffix::kElement) result.type = instruction.type;
  if (info.suffix == Suffix::kBus) result.bus = instruction.bus;
  result.steady = instruction.op == Opcode::kLoop && instruction.steady;
  return result;
}

}  // namespace swsim
