#include "models/trace/opcodes.h"

#include <algorithm>

#include "models/isa/instruction_set.h"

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

const OpcodeInfo* find_macro(std::string_view name) {
  const auto* found = std::ranges::find(kOpcodeTable, name, &OpcodeInfo::name);
  return found == std::end(kOpcodeTable) ? nullptr : found;
}

std::string_view request_operand_name(char operand) {
  constexpr std::string_view kNames[] = {"ldm", "memory", "size", "block", "gap", "rows", "reply"};
  return kNames[info_of(Opcode::kDmaBroadcast).operands.find(operand)];
}

Instruction normalised(const Instruction& instruction) {
  const Opcode op = instruction.op;
  const std::string_view operands = is_macro(op)              ? info_of(op).operands
                                    : is_real(op)             ? instruction_info(op).operands
                                    : op == Opcode::kLoopNote ? "aB"
                                                              : "";
  Instruction result{.op = op, .line = instruction.line};
  std::uint64_t letters = 0;
  for (const char operand : operands) letters |= std::uint64_t{1} << (operand - 'A');
  const auto has = [letters](auto... any) {
    return (letters & ((std::uint64_t{1} << (any - 'A')) | ...)) != 0;
  };
  if (has('d')) result.d = instruction.d;
  if (has('a', 'm', 'j')) result.a = instruction.a;
  if (has('b', 'B', 'W')) result.b = instruction.b;
  if (has('c', 'C', 'r')) result.c = instruction.c;
  if (has('s')) result.dma.size = instruction.dma.size;
  if (has('k')) result.dma.block = instruction.dma.block;
  if (has('g')) result.dma.gap = instruction.dma.gap;
  if (has('w')) result.dma.rows = instruction.dma.rows;
  if (has('i', 't', 'm', 'r') || (has('B', 'W') && instruction.b == kImmediate) ||
      (has('C') && instruction.c == kImmediate))
    result.imm = instruction.imm;
  if (is_macro(op)) {
    const Suffix suffix = info_of(op).suffix;
    if (suffix == Suffix::kInteger || suffix == Suffix::kElement) result.type = instruction.type;
    if (suffix == Suffix::kBus) result.bus = instruction.bus;
  } else if (is_real(op)) {
    const InstructionInfo& info = instruction_info(op);
    if (info.accesses()) result.space = instruction.space;
    result.format1 = instruction.format1 && (info.role == Role::kDma || info.role == Role::kPut);
    if (result.format1 && info.role == Role::kDma) result.dma = instruction.dma;
  }
  if (op == Opcode::kLoopNote) result.step = instruction.step;
  result.steady = (op == Opcode::kLoop || op == Opcode::kLoopNote) && instruction.steady;
  return result;
}

}  // namespace swsim
