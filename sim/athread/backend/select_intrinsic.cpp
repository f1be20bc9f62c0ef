// LLVM's intrinsic functions.
#include <fmt/format.h>

#include "sim/athread/backend/selector.h"

namespace swsim::slave_cc {

Parts Selector::select_intrinsic(llvm::IntrinsicInst& intrinsic) {
  namespace id = llvm::Intrinsic;
  const auto argument = [&](unsigned index) { return reg(intrinsic.getArgOperand(index)); };
  if (auto* move = llvm::dyn_cast<llvm::MemIntrinsic>(&intrinsic)) {
    select_block_move(*move);
    return {};
  }
  if (auto* checked = llvm::dyn_cast<llvm::WithOverflowInst>(&intrinsic);
      checked && part_types(checked->getType()).size() == 2 && !checked->getLHS()->getType()->isVectorTy()) {
    const Vreg a = argument(0);
    return with_overflow(*checked, a, argument(1));
  }
  switch (intrinsic.getIntrinsicID()) {
    case id::lifetime_start:
    case id::lifetime_end:
    case id::assume:
    case id::experimental_noalias_scope_decl:
    case id::dbg_declare:
    case id::dbg_value:
    case id::dbg_label:
    case id::prefetch:
    case id::vaend:
      return {};
    case id::trap:
    case id::debugtrap:
      call_library("abort", {});
      return {};
    case id::stacksave: {
      const Vreg saved = routine_.new_register(false);
      code_.append(
          {.op = Opcode::ldi, .d = saved, .a = kStackPointer, .holds = Operation::Holds::kEverything});
      return {saved};
    }
    case id::stackrestore:
      routine_.moves_stack = true;
      code_.append(
          {.op = Opcode::ldi, .d = kStackPointer, .a = argument(0), .holds = Operation::Holds::kEverything});
      return {};
    case id::vastart:
      start_variadic(intrinsic.getArgOperand(0));
      return {};
    case id::vacopy:
      for (const int field : {0, kWordBytes}) {
        const Vreg value = access(Opcode::ldl, accessed(intrinsic.getArgOperand(1), false) + field);
        access(Opcode::stl, accessed(intrinsic.getArgOperand(0), false) + field, value);
      }
      return {};
    default:
      if (intrinsic.arg_size() == 0 || is_wide_integer(intrinsic.getType()) ||
          intrinsic.getType()->isStructTy() || intrinsic.getType()->isVoidTy() ||
          llvm::any_of(intrinsic.args(), [](const llvm::Use& use) { return use->getType()->isMetadataTy(); }))
        refuse(fmt::format("'{}' is not supported on a CPE", intrinsic.getCalledFunction()->getName().str()));
      return lane_by_lane(intrinsic);
  }
}

Vreg Selector::scalar_intrinsic(llvm::IntrinsicInst& intrinsic, const Parts& sources) {
  namespace id = llvm::Intrinsic;
  using enum Opcode;
  using Ir = llvm::CmpInst;
  llvm::Type* type = intrinsic.getArgOperand(0)->getType()->getScalarType();
  const bool single = type->isFloatTy();
  const int bits = bits_of(type);
  const Vreg a = sources[0];
  const Vreg b = sources.size() > 1 ? sources[1] : kNoRegister;
  switch (const id::ID which = intrinsic.getIntrinsicID()) {
    case id::fabs:
      return code_.compute(fabs, a);
    case id::sqrt:
      return code_.compute(single ? fsqrts : fsqrtd, a);
    case id::copysign:
      return code_.compute(fcpys, b, a);
    case id::fma:
    case id::fmuladd:
      return code_.compute(single ? fmas : fmad, a, b, sources[2]);
    case id::minnum:
    case id::maxnum: {
      const Vreg better =
          choose(compare_floating(which == id::minnum ? Ir::FCMP_OLT : Ir::FCMP_OGT, b, a), b, a);
      return choose(compare_floating(Ir::FCMP_OEQ, a, a), better, b);
    }
    case id::powi:
      return call_library(single ? "powf" : "pow", {a, code_.compute(fcvtld, b)});
    // clang-format off
    case id::sin: case id::cos: case id::exp: case id::exp2: case id::log: case id::log2: case id::log10:
    case id::pow: case id::floor: case id::ceil: case id::trunc: case id::round: case id::rint:
    case id::nearbyint: case id::lround: case id::llround: case id::lrint: case id::llrint:
      // clang-format on
      return call_library(id::getBaseName(which).rsplit('.').second.str() + (single ? "f" : ""), sources);
    case id::abs: {
      const Vreg negated = integer_operation(llvm::Instruction::Sub, bits, kZeroRegister, a);
      return choose({code_.sign_extended(a, bits), kNegative}, negated, a);
    }
    case id::smin:
    case id::smax:
    case id::umin:
    case id::umax:
      return choose(compare(llvm::MinMaxIntrinsic::getPredicate(which), type, a, b), a, b);
    case id::uadd_sat:
    case id::usub_sat:
    case id::sadd_sat:
    case id::ssub_sat: {
      auto& saturating = llvm::cast<llvm::BinaryOpIntrinsic>(intrinsic);
      const Parts checked = with_overflow(saturating, a, b);
      Vreg limit = code_.constant(which == id::uadd_sat ? -1 : 0);
      if (saturating.isSigned()) {
        limit = code_.compute_with(xor_, code_.compute_with(sra, code_.sign_extended(a, bits), 63),
                                   INT64_MAX >> (64 - bits));
      }
      return choose({checked[1]}, code_.canonical(limit, bits), checked[0]);
    }
    // clang-format off
    case id::ctpop: case id::ctlz: case id::cttz: case id::bswap: case id::bitreverse: case id::fshl: case id::fshr:
      // clang-format on
      return bit_intrinsic(which, bits, sources);
    default:
      refuse(fmt::format("'{}' is not supported on a CPE", intrinsic.getCalledFunction()->getName().str()));
  }
}

Vreg Selector::bit_intrinsic(llvm::Intrinsic::ID id, int bits, const Parts& sources) {
  using enum Opcode;
  Vreg value = code_.zero_extended(sources[0], bits);
  if (id == llvm::Intrinsic::ctpop) return code_.compute(ctpop, value);
  if (id == llvm::Intrinsic::cttz) {
    const Vreg below = code_.canonical(code_.compute(andnot, code_.add(value, -1), value), bits);
    return code_.compute(ctpop, code_.zero_extended(below, bits));
  }
  if (id == llvm::Intrinsic::ctlz) {
    for (int shift = 1; shift < bits; shift *= 2)
      value = code_.compute(bis, value, code_.compute_with(srl, value, shift));
    const Vreg ones = code_.compute(ctpop, value);
    return code_.compute(subl, code_.constant(bits), ones);
  }
  if (id == llvm::Intrinsic::bswap || id == llvm::Intrinsic::bitreverse) {
    for (int shift = 32; shift >= (id == llvm::Intrinsic::bswap ? 8 : 1); shift /= 2) {
      const auto lower = static_cast<std::int64_t>(UINT64_MAX / ((std::uint64_t{1} << shift) + 1));
      const Vreg up = code_.compute_with(sll, code_.mask(value, lower), shift);
      value = code_.compute(bis, up, code_.mask(code_.compute_with(srl, value, shift), lower));
    }
    return code_.canonical(code_.compute_with(srl, value, 64 - bits), bits);
  }
  const bool left = id == llvm::Intrinsic::fshl;
  const std::optional<std::int64_t> fixed = code_.known(code_.zero_extended(sources[2], bits));
  const Vreg width = code_.constant(bits);
  const Vreg count = fixed ? code_.constant(static_cast<std::uint64_t>(*fixed) % bits)
                           : integer_operation(llvm::Instruction::URem, bits, sources[2], width);
  const Vreg rest = fixed ? code_.constant(bits - *code_.known(count)) : code_.compute(subl, width, count);
  const Vreg high = code_.compute(sll, sources[0], left ? count : rest);
  const Vreg low = code_.compute(srl, code_.zero_extended(sources[1], bits), left ? rest : count);
  const Vreg joined = code_.canonical(code_.compute(bis, high, low), bits);
  return code_.known(count) > 0 ? joined : choose({count}, joined, sources[left ? 0 : 1]);
}

/// The wrapped result, and whether it wrapped.
Parts Selector::with_overflow(llvm::BinaryOpIntrinsic& intrinsic, Vreg a, Vreg b) {
  using enum Opcode;
  using Ir = llvm::Instruction;
  const int bits = bits_of(intrinsic.getLHS()->getType());
  const unsigned opcode = intrinsic.getBinaryOp();
  const auto extended = [&](Vreg value) {
    return intrinsic.isSigned() ? code_.sign_extended(value, bits) : code_.zero_extended(value, bits);
  };
  const Vreg result = integer_operation(opcode, bits, a, b);
  a = extended(a);
  b = extended(b);
  const Vreg exact = integer_operation(opcode, 64, a, b);
  Vreg wrapped = kZeroRegister;
  if (opcode == Ir::Mul && bits > 32) {
    const Vreg sign = code_.compute_with(sra, exact, 63);
    wrapped = intrinsic.isSigned() ? code_.compute(xor_, signed_high_product(a, b), sign)
                                   : code_.compute(umulh, a, b);
  } else if (bits == 64 && intrinsic.isSigned()) {
    const Vreg changed = code_.compute(xor_, a, result);
    wrapped = code_.compute_with(
        srl, code_.compute(opcode == Ir::Add ? andnot : and_, changed, code_.compute(xor_, a, b)), 63);
  } else if (bits == 64) {
    wrapped = opcode == Ir::Add ? code_.compute(cmpult, result, a) : code_.compute(cmpult, a, b);
  }
  if (bits < 64) wrapped = code_.compute(bis, wrapped, code_.compute(xor_, exact, extended(result)));
  return {result, boolean_of({wrapped})};
}

}  // namespace swsim::slave_cc
