// Integers of more than 64 bits, as words from the lowest on. LLVM makes them of long runs of bit-fields, and
// to forward a stored vector or a memset. They need no division, and only fixed shifts.
#include <fmt/format.h>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {

bool works_on_wide_lanes(const llvm::Instruction& instruction) {
  const auto is_wide = [](const llvm::Value* value) {
    return value->getType()->isVectorTy() && is_wide_integer(value->getType()->getScalarType());
  };
  return !llvm::isa<llvm::BitCastInst, llvm::LoadInst, llvm::StoreInst, llvm::PHINode>(instruction) &&
         (is_wide(&instruction) || llvm::any_of(instruction.operand_values(), is_wide));
}

/// LLVM takes half of a vector, or replaces it, as a lane of 128 bits.
Parts Selector::wide_lane_result(llvm::Instruction& instruction) {
  const auto* index =
      llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction)
          ? llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1))
          : nullptr;
  if (index == nullptr) refuse("vectors with lanes of more than 64 bits are not supported on a CPE");
  Parts whole = parts(instruction.getOperand(0));
  const std::size_t words = part_types(instruction.getOperand(0)->getType()->getScalarType()).size();
  Vreg* const first = whole.begin() + index->getZExtValue() * words % whole.size();
  if (llvm::isa<llvm::ExtractElementInst>(instruction)) return Parts(first, first + words);
  llvm::copy(parts(instruction.getOperand(1)), first);
  return whole;
}

/// Long addition, subtraction and multiplication, cut to the length of the operands.
Parts Selector::wide_arithmetic(unsigned opcode, const Parts& a, const Parts& b) {
  using enum Opcode;
  const bool subtracts = opcode == llvm::Instruction::Sub;
  const bool multiplies = opcode == llvm::Instruction::Mul;
  Parts total = multiplies ? Parts(a.size(), kZeroRegister) : a;
  const auto accumulate = [&](std::size_t at, Vreg term) {
    for (; at < total.size(); ++at) {
      const Vreg before = std::exchange(total[at], code_.compute(subtracts ? subl : addl, total[at], term));
      term = code_.compute(cmpult, subtracts ? before : total[at], term);
    }
  };
  for (std::size_t right = 0; right < b.size(); ++right) {
    if (!multiplies) accumulate(right, b[right]);
    for (std::size_t left = 0; multiplies && left + right < total.size(); ++left) {
      if (a[left] == kZeroRegister || b[right] == kZeroRegister) continue;
      accumulate(left + right, code_.compute(mull, a[left], b[right]));
      accumulate(left + right + 1, code_.compute(umulh, a[left], b[right]));
    }
  }
  return total;
}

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
  if (opcode == Ir::Add || opcode == Ir::Sub || opcode == Ir::Mul) result = wide_arithmetic(opcode, a, b);
  for (auto at = static_cast<int>(result.size()); 64 * at < bits; ++at) {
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
      refuse(fmt::format("LLVM's '{}' on integers of {} bits is not supported on a CPE",
                         instruction.getOpcodeName(), std::max(bits, from_bits)));
    }
  }
  if (bits <= 64) return {code_.canonical(result[0], bits)};
  result.back() = code_.mask(result.back(), static_cast<std::int64_t>(UINT64_MAX >> (-bits & 63)));
  return result;
}

}  // namespace swsim::slave_cc
