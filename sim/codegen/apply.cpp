#include <cmath>
#include <stdexcept>

#include "sim/codegen/block.h"
#include "sim/codegen/math.h"

namespace swsim {
namespace {

Var quotient_of(Block& block, Var a, Var b, DataType type) {
  const auto divisor = block.known(b);
  if (!divisor || !is_floating(type) || !std::isnormal(1 / *divisor)) return block.op(Opcode::vdivd, a, b);
  const Var product = block.op(Opcode::vmuld, a, block.constant(1 / *divisor));
  // Only an even divisor gives ties, and a power of two has an exact reciprocal.
  int exponent = 0;
  const bool may_tie = std::fmod(*divisor, 2) == 0 && std::abs(std::frexp(*divisor, &exponent)) != 0.5;
  return type == DataType::kF32 && may_tie && block.is_single(a) ? as_quotient(block, product) : product;
}

/// A compare gives 2.0, and a boolean is 1.0.
Var boolean_of(Block& block, Opcode compare, Var a, Var b) {
  return block.op(Opcode::vseleq, block.op(compare, a, b), block.constant(0), block.constant(1));
}

Var selection(Block& block, Var test, Var then, Var otherwise) {
  // A boolean that was made from a compare need not be made for this.
  if (const Operation made = block.operations()[test]; made.op == Opcode::vseleq &&
                                                       block.known(made.operands[1]) == 0.0 &&
                                                       block.known(made.operands[2]) == 1.0) {
    test = made.operands[0];
  }
  // A test of x < 0 is one that the instruction makes by itself.
  if (const Operation compare = block.operations()[test];
      compare.op == Opcode::vfcmplt && block.known(compare.operands[1]) == 0.0) {
    return block.op(Opcode::vsellt, compare.operands[0], then, otherwise);
  }
  return block.op(Opcode::vseleq, test, otherwise, then);
}

}  // namespace

/// The product is within 2 units in FP64's last place of the quotient. That is either at least 16 units from
/// the midpoint of two FP32 values or, if they are subnormal, right on it. Dropping 3 bits restores such a
/// tie.
Var as_quotient(Block& block, Var product) {
  return block.op(Opcode::vandw, block.op(Opcode::vaddl, product, kNoVar, kNoVar, 4),
                  block.constant_bits(~7ULL));
}

Var apply(Block& block, MapOp op, std::span<const Var> operands, DataType type) {
  codegen::Math math(block, type);
  const Var a = operands[0];
  const Var b = operands.size() > 1 ? operands[1] : kNoVar;
  switch (op) {
    case MapOp::kCopy:
      return a;
    case MapOp::kAdd:
      return block.op(Opcode::vaddd, a, b);
    case MapOp::kSub:
      return block.op(Opcode::vsubd, a, b);
    case MapOp::kMul:
      return block.op(Opcode::vmuld, a, b);
    case MapOp::kDiv:
      return quotient_of(block, a, b, type);
    case MapOp::kPow:
      return math.pow(a, b);
    case MapOp::kMin:
      if (block.known(a) == HUGE_VAL || block.known(b) == HUGE_VAL) return block.known(a) == HUGE_VAL ? b : a;
      return block.known(a) ? math.min(b, a) : math.min(a, b);
    case MapOp::kMax:
      if (block.known(a) == -HUGE_VAL || block.known(b) == -HUGE_VAL)
        return block.known(a) == -HUGE_VAL ? b : a;
      return block.known(a) ? math.max(b, a) : math.max(a, b);
    case MapOp::kNeg:
      return math.negate(a);
    case MapOp::kAbs:
      return math.abs(a);
    case MapOp::kRelu:
      return math.max(a, block.constant(0));
    case MapOp::kSqrt:
      return block.op(Opcode::vsqrtd, a);
    case MapOp::kExp:
      return math.exp(a);
    case MapOp::kLog:
      return math.log(a);
    case MapOp::kErf:
      return math.erf(a);
    case MapOp::kTanh:
      return math.tanh(a);
    case MapOp::kSin:
      return math.sin(a);
    case MapOp::kCos:
      return math.cos(a);
    case MapOp::kFloor:
      return math.floor(a);
    case MapOp::kTrunc:
      return math.trunc(a);
    case MapOp::kRemainder:
      return math.remainder(a, b);
    case MapOp::kEqual:
      return boolean_of(block, Opcode::vfcmpeq, a, b);
    case MapOp::kLess:
      return boolean_of(block, Opcode::vfcmplt, a, b);
    case MapOp::kLessOrEqual:
      return boolean_of(block, Opcode::vfcmple, a, b);
    case MapOp::kSelect:
      return selection(block, a, b, operands[2]);
  }
  throw std::logic_error("unknown element-wise operation");
}

}  // namespace swsim
