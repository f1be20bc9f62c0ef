// Arithmetic, conversions and comparisons of scalars.
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/DivisionByConstantInfo.h>

#include <bit>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {

/// `sources` are the operands, or one lane of each.
Vreg Selector::scalar_result(llvm::Instruction& instruction, const Parts& sources) {
  const unsigned opcode = instruction.getOpcode();
  llvm::Type* type = instruction.getType()->getScalarType();
  llvm::Type* source_type = instruction.getOperand(0)->getType()->getScalarType();
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) return scalar_intrinsic(*call, sources);
  if (const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(&instruction)) {
    const Condition condition = compare(comparison->getPredicate(), source_type, sources[0], sources[1]);
    conditions_.insert_or_assign(&instruction, condition);
    return boolean_of(condition);
  }
  if (instruction.isCast()) return convert(opcode, source_type, type, sources[0]);
  if (opcode == llvm::Instruction::Select) return choose({sources[0]}, sources[1], sources[2]);
  if (opcode == llvm::Instruction::FNeg) return code_.compute_with(Opcode::xor_, sources[0], INT64_MIN);
  if (type->isFloatingPointTy()) return floating_operation(opcode, type, sources[0], sources[1]);
  return integer_operation(opcode, bits_of(type), sources[0], sources[1]);
}

Vreg Selector::integer_operation(unsigned opcode, int bits, Vreg a, Vreg b) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  const std::optional<std::int64_t> number = code_.known(b);
  const bool word = bits == 32;
  switch (opcode) {
    case Ir::Add:
      if (word && number && *number < 0) return code_.compute_with(subw, a, -*number);
      if (word) return code_.compute(addw, a, b);
      return code_.canonical(number ? code_.add(a, *number) : code_.compute(addl, a, b), bits);
    case Ir::Sub:
      return word ? code_.compute(subw, a, b) : code_.canonical(code_.compute(subl, a, b), bits);
    case Ir::Mul:
      if (word && !(number && *number > 0 && *number >> std::countr_zero<std::uint64_t>(*number) < 10))
        return code_.compute(mulw, a, b);
      return code_.canonical(number ? code_.multiply(a, *number) : code_.compute(mull, a, b), bits);
    case Ir::And:
      return number ? code_.mask(a, *number) : code_.compute(and_, a, b);
    case Ir::Or:
      return code_.compute(bis, a, b);
    case Ir::Xor:
      return number == -1 ? code_.compute(ornot, kZeroRegister, a) : code_.compute(xor_, a, b);
    case Ir::Shl:
      if (word && number == 1) return code_.compute(addw, a, a);
      return code_.canonical(code_.compute(sll, a, b), bits);
    case Ir::LShr: {
      const Vreg shifted = code_.compute(srl, code_.zero_extended(a, bits), b);
      return word && number.value_or(0) == 0 ? code_.canonical(shifted, bits) : shifted;
    }
    case Ir::AShr: {
      const Vreg shifted = code_.compute(sra, code_.sign_extended(a, bits), b);
      return word ? shifted : code_.canonical(shifted, bits);
    }
    case Ir::SDiv:
    case Ir::UDiv:
      return divide(opcode == Ir::SDiv, bits, a, b);
    default: {
      const Vreg quotient = divide(opcode == Ir::SRem, bits, a, b);
      return integer_operation(Ir::Sub, bits, a, integer_operation(Ir::Mul, bits, quotient, b));
    }
  }
}

Vreg Selector::divide(bool is_signed, int bits, Vreg a, Vreg b) {
  using enum Opcode;
  for (Vreg* source : {&a, &b})
    *source = is_signed ? code_.sign_extended(*source, bits) : code_.zero_extended(*source, bits);
  Vreg quotient = kNoRegister;
  if (const auto divisor = code_.known(b); divisor > 1) {
    quotient = divide_by_constant(is_signed, bits, a, *divisor);
  } else if (bits > 32) {
    quotient = call_library(is_signed ? "__divdi3" : "__udivdi3", {a, b});
  } else if (is_signed || bits < 32) {
    quotient = code_.compute(divw, a, b);
  } else {
    // A double's quotient of two such integers never rounds up to the next integer.
    const Vreg ratio = code_.compute(fdivd, code_.compute(fcvtld, a), code_.compute(fcvtld, b));
    quotient = code_.numbered(fcvtdlr, ratio, kNoRegister, kTowardZero);
  }
  return is_signed && bits == 32 ? quotient : code_.canonical(quotient, bits);
}

/// By a multiplication with the reciprocal. `a` is extended to 64 bits.
Vreg Selector::divide_by_constant(bool is_signed, int bits, Vreg a, std::int64_t divisor) {
  using enum Opcode;
  const auto shifted = [&](Opcode op, Vreg value, unsigned by) {
    return by == 0 ? value : code_.compute_with(op, value, by);
  };
  if (std::has_single_bit<std::uint64_t>(divisor)) {
    const int shift = std::countr_zero<std::uint64_t>(divisor);
    if (!is_signed) return shifted(srl, a, shift);
    return shifted(sra, choose({a, kNotNegative}, a, code_.add(a, divisor - 1)), shift);
  }
  if (is_signed && bits <= 32) {
    const auto magic = llvm::SignedDivisionByConstantInfo::get(llvm::APInt(32, divisor));
    const Vreg product = code_.compute_with(mull, a, static_cast<std::int64_t>(magic.Magic.getZExtValue()));
    return code_.compute(addl, shifted(sra, product, 32 + magic.ShiftAmount), shifted(srl, a, 63));
  }
  if (is_signed) {
    const auto magic = llvm::SignedDivisionByConstantInfo::get(llvm::APInt(64, divisor));
    Vreg high = signed_high_product(a, code_.constant(magic.Magic.getSExtValue()));
    if (magic.Magic.isNegative()) high = code_.compute(addl, high, a);
    return code_.compute(addl, shifted(sra, high, magic.ShiftAmount), shifted(srl, a, 63));
  }
  if (bits <= 32) return code_.compute_with(umulh, a, static_cast<std::int64_t>(UINT64_MAX / divisor + 1));
  const auto magic = llvm::UnsignedDivisonByConstantInfo::get(llvm::APInt(64, divisor));
  const Vreg high = code_.compute_with(umulh, a, magic.Magic.getSExtValue());
  if (!magic.IsAdd) return shifted(srl, high, magic.ShiftAmount);
  const Vreg mean = code_.compute(addl, shifted(srl, code_.compute(subl, a, high), 1), high);
  return shifted(srl, mean, magic.ShiftAmount - 1);
}

Vreg Selector::signed_high_product(Vreg a, Vreg b) {
  using enum Opcode;
  const Vreg high = code_.compute(subl, code_.compute(umulh, a, b), choose({a, kNegative}, b, kZeroRegister));
  return code_.compute(subl, high, choose({b, kNegative}, a, kZeroRegister));
}

/// `type` may also be a native vector, except for a remainder.
Vreg Selector::floating_operation(unsigned opcode, llvm::Type* type, Vreg a, Vreg b) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  const bool single = type->getScalarType()->isFloatTy();
  if (opcode == Ir::FRem) return call_library(single ? "fmodf" : "fmod", {a, b});
  constexpr Opcode kForms[][4] = {{faddd, fadds, vaddd, vadds},
                                  {fsubd, fsubs, vsubd, vsubs},
                                  {fmuld, fmuls, vmuld, vmuls},
                                  {fdivd, fdivs, vdivd, vdivs}};
  const int row = opcode == Ir::FAdd ? 0 : opcode == Ir::FSub ? 1 : opcode == Ir::FMul ? 2 : 3;
  return code_.compute(kForms[row][(type->isVectorTy() ? 2 : 0) + (single ? 1 : 0)], a, b);
}

/// A sum or difference with a product in it, as one instruction.
std::optional<Vreg> Selector::fused(llvm::Instruction& instruction) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  namespace pattern = llvm::PatternMatch;
  const llvm::Type* type = instruction.getType();
  const bool subtracts = instruction.getOpcode() == Ir::FSub;
  if (!subtracts && instruction.getOpcode() != Ir::FAdd) return std::nullopt;
  if (!instruction.hasAllowContract() || (type->isVectorTy() && !is_native_vector(type))) return std::nullopt;
  for (const unsigned side : {0, 1}) {
    auto* product = llvm::dyn_cast<Ir>(instruction.getOperand(side));
    if (product == nullptr || product->getOpcode() != Ir::FMul || !product->hasAllowContract()) continue;
    // A product that a loop does not change would otherwise hold two registers there.
    if (loops_.getLoopFor(product->getParent()) != loops_.getLoopFor(instruction.getParent())) continue;
    bool negates_product = subtracts && side == 1;
    Parts factors;
    for (llvm::Value* factor : product->operand_values()) {
      llvm::Value* negated = nullptr;
      const bool negative = pattern::match(factor, pattern::m_FNeg(pattern::m_Value(negated)));
      negates_product = negates_product != negative;
      factors.push_back(reg(negative ? negated : factor));
    }
    // Of the scalar FP32 forms only fmas is known, so the vector forms stand in for the others.
    constexpr Opcode kForms[][4] = {{fmad, fmas, vmad, vmas},
                                    {fmsd, vmss, vmsd, vmss},
                                    {fnmad, vnmas, vnmad, vnmas},
                                    {fnmsd, vnmss, vnmsd, vnmss}};
    const int row = (negates_product ? 2 : 0) + (subtracts && side == 0 ? 1 : 0);
    const int column = (type->isVectorTy() ? 2 : 0) + (type->getScalarType()->isFloatTy() ? 1 : 0);
    return code_.compute(kForms[row][column], factors[0], factors[1], reg(instruction.getOperand(1 - side)));
  }
  return std::nullopt;
}

Vreg Selector::convert(unsigned opcode, llvm::Type* from, llvm::Type* to, Vreg value) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  const auto real = [&](double number) { return code_.constant(std::bit_cast<std::int64_t>(number)); };
  const auto truncated = [&](Vreg number) {
    return code_.numbered(fcvtdlr, number, kNoRegister, kTowardZero);
  };
  const int bits = bits_of(from);
  switch (opcode) {
    case Ir::Trunc:
    case Ir::PtrToInt:
      return code_.canonical(value, bits_of(to));
    case Ir::ZExt:
    case Ir::IntToPtr:
      return code_.zero_extended(value, bits);
    case Ir::SExt:
      value = code_.sign_extended(value, bits);
      return bits_of(to) == 32 ? value : code_.canonical(value, bits_of(to));
    case Ir::FPExt:
      return value;
    case Ir::FPTrunc:
      return code_.compute(fcvtds, value);
    case Ir::FPToSI:
    case Ir::FPToUI:
      if (opcode == Ir::FPToUI && bits_of(to) == 64) {
        const Vreg excess = code_.compute(fsubd, value, real(0x1p63));
        const Vreg large = code_.compute_with(xor_, truncated(excess), INT64_MIN);
        return choose({excess, kNegative}, truncated(value), large);
      }
      return code_.canonical(truncated(value), bits_of(to));
    case Ir::SIToFP:
    case Ir::UIToFP: {
      const bool is_signed = opcode == Ir::SIToFP;
      value = is_signed ? code_.sign_extended(value, bits) : code_.zero_extended(value, bits);
      if (to->isFloatTy() && bits > 53) {
        // Bits that a double would drop become one sticky bit, so that the value rounds only once.
        constexpr std::int64_t kDropped = 0x7FF;
        const Vreg carried = code_.compute(bis, value, code_.add(code_.mask(value, kDropped), kDropped));
        const Vreg top = code_.compute_with(srl, is_signed ? code_.add(value, 1LL << 52) : value, 53);
        value = choose({top, kIsZero}, value, code_.mask(carried, ~kDropped));
      }
      if (is_signed || bits < 64) {
        value = code_.compute(fcvtld, value);
      } else {
        const Vreg high = code_.compute(fcvtld, code_.compute_with(srl, value, 32));
        value = code_.compute(fmad, high, real(0x1p32), code_.compute(fcvtld, code_.mask(value, UINT32_MAX)));
      }
      return to->isFloatTy() ? code_.compute(fcvtds, value) : value;
    }
    default:
      refuse("address spaces are not supported on a CPE");
  }
}

Selector::Condition Selector::compare(llvm::CmpInst::Predicate predicate, llvm::Type* type, Vreg a, Vreg b) {
  using enum Opcode;
  using Ir = llvm::CmpInst;
  if (Ir::isFPPredicate(predicate)) return compare_floating(predicate, a, b);
  if (predicate == Ir::ICMP_NE) return !compare(Ir::ICMP_EQ, type, a, b);
  if (predicate == Ir::ICMP_EQ)
    return b == kZeroRegister ? Condition{a, kIsZero} : Condition{code_.compute(cmpeq, a, b), kNotZero, true};
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) {
    return code_.known(b) ? !compare(Ir::getInversePredicate(predicate), type, a, b)
                          : compare(Ir::getSwappedPredicate(predicate), type, b, a);
  }
  const bool strict = llvm::ICmpInst::isLT(predicate);
  if (Ir::isUnsigned(predicate)) return {code_.compute(strict ? cmpult : cmpule, a, b), kNotZero, true};
  a = code_.sign_extended(a, bits_of(type));
  b = code_.sign_extended(b, bits_of(type));
  if (code_.known(b) == (strict ? 0 : -1)) return {a, kNegative};
  if (code_.known(b) == (strict ? 1 : 0)) return {a, kNotPositive};
  return {code_.compute(strict ? cmplt : cmple, a, b), kNotZero, true};
}

Selector::Condition Selector::compare_floating(llvm::CmpInst::Predicate predicate, Vreg a, Vreg b) {
  using enum Opcode;
  using Ir = llvm::CmpInst;
  switch (predicate) {
    case Ir::FCMP_FALSE:
      return {kZeroRegister};
    case Ir::FCMP_OEQ:
      return {code_.compute(fcmpeq, a, b)};
    case Ir::FCMP_OLT:
      return {code_.compute(fcmplt, a, b)};
    case Ir::FCMP_OLE:
      return {code_.compute(fcmple, a, b)};
    case Ir::FCMP_OGT:
    case Ir::FCMP_OGE:
      return compare_floating(Ir::getSwappedPredicate(predicate), b, a);
    case Ir::FCMP_ONE:
      return {code_.compute(bis, code_.compute(fcmplt, a, b), code_.compute(fcmplt, b, a))};
    case Ir::FCMP_ORD:
      return {code_.compute(and_, code_.compute(fcmpeq, a, a), code_.compute(fcmpeq, b, b))};
    default:
      return !compare_floating(Ir::getInversePredicate(predicate), a, b);
  }
}

Selector::Condition Selector::condition_of(llvm::Value* value) {
  const auto found = conditions_.find(value);
  return found == conditions_.end() ? Condition{reg(value), kNotZero, true} : found->second;
}

Vreg Selector::boolean_of(Condition condition) {
  using enum Opcode;
  if (condition.boolean && condition.test == kNotZero) return condition.reg;
  constexpr Opcode kComparisons[] = {cmpeq, cmpult, cmplt, cmple, cmple, cmplt};
  const Opcode op = kComparisons[condition.test];
  return condition.test % 2 == 0 ? code_.compute(op, condition.reg, kZeroRegister)
                                 : code_.compute(op, kZeroRegister, condition.reg);
}

Vreg Selector::choose(Condition condition, Vreg yes, Vreg no) {
  using enum Opcode;
  constexpr Opcode kSelects[] = {seleq, selne, sellt, selge, selle, selgt};
  if (code_.known(no) && !code_.known(yes)) return choose(!condition, no, yes);
  return code_.compute(kSelects[condition.test], condition.reg, yes, no);
}

}  // namespace swsim::slave_cc
