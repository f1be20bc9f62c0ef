// Integers of more than 64 bits, as words from the lowest on. LLVM makes them of long runs of bit-fields, and
// to forward part of a stored vector. Both need only logic and fixed shifts.
#include <fmt/format.h>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {

Parts Selector::wide_result(llvm::Instruction& instruction) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  const unsigned opcode = instruction.getOpcode();
  const int from_bits = bits_of(instruction.getOperand(0)->getType());
  Parts a = parts(instruction.getOperand(0));
  const Parts b = instruction.isCast() ? Parts{} : parts(instruction.getOperand(1));
  const auto* count =
      instruction.isShift() ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1)) : nullptr;
  Vreg above = kZeroRegister;
  if (opcode == Ir::SExt || opcode == Ir::AShr) {
    const int unused = -from_bits & 63;
    a.back() = code_.compute_with(sra, code_.compute_with(sll, a.back(), unused), unused);
    above = code_.compute_with(sra, a.back(), 63);
  } else {
    a.back() = code_.zero_extended(a.back(), from_bits);
  }
  const auto word = [&](std::int64_t index) {
    return index < 0 ? kZeroRegister : index < std::ssize(a) ? a[index] : above;
  };

  if (const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
      comparison && comparison->isEquality()) {
    Vreg differences = kZeroRegister;
    for (const auto [left, right] : llvm::zip(a, b))
      differences = code_.compute(bis, differences, code_.compute(xor_, left, right));
    return {boolean_of({differences, comparison->isTrueWhenEqual() ? kIsZero : kNotZero})};
  }
  const int bits = bits_of(instruction.getType());
  Parts result;
  for (int at = 0; 64 * at < bits; ++at) {
    if (opcode == Ir::Trunc || opcode == Ir::ZExt || opcode == Ir::SExt) {
      result.push_back(word(at));
    } else if (instruction.isBitwiseLogicOp()) {
      result.push_back(integer_operation(opcode, 64, a[at], b[at]));
    } else if (count != nullptr) {
      const auto shift = static_cast<std::int64_t>(count->getLimitedValue(bits));
      const std::int64_t first = 64 * at + (opcode == Ir::Shl ? -shift : shift);
      result.push_back(word(first >> 6));
      if (first % 64 == 0) continue;
      const Vreg low = code_.compute_with(srl, result.back(), first & 63);
      result.back() = code_.compute(bis, low, code_.compute_with(sll, word((first >> 6) + 1), -first & 63));
    } else {
      refuse(fmt::format("arithmetic on integers of {} bits is not supported on a CPE",
                         std::max(bits, from_bits)));
    }
  }
  if (bits <= 64) return {code_.canonical(result[0], bits)};
  result.back() = code_.mask(result.back(), static_cast<std::int64_t>(UINT64_MAX >> (-bits & 63)));
  return result;
}

}  // namespace swsim::slave_cc
