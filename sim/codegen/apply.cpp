#include <cmath>
#include <stdexcept>

#include "sim/codegen/block.h"
#include "sim/codegen/math.h"

namespace swsim {
namespace {

Var quotient_of(Block& block, Var a, Var b, DataType type) {
  const auto divisor = block.known(b);
  if (divisor && is_floating(type) && std::isnormal(1 / *divisor)) {
    return block.op(Opcode::kVMul, a, block.constant(1 / *divisor));
  }
  return block.op(Opcode::kVDiv, a, b);
}

}  // namespace

Var apply(Block& block, MapOp op, std::span<const Var> operands, DataType type) {
  codegen::Math math(block, type);
  const Var a = operands[0];
  const Var b = operands.size() > 1 ? operands[1] : kNoVar;
  switch (op) {
    case MapOp::kCopy:
      return a;
    case MapOp::kAdd:
      return block.op(Opcode::kVAdd, a, b);
    case MapOp::kSub:
      return block.op(Opcode::kVSub, a, b);
    case MapOp::kMul:
      return block.op(Opcode::kVMul, a, b);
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
      return block.op(Opcode::kVSqrt, a);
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
    case MapOp::kEqual:
      return block.op(Opcode::kVCmpEq, a, b);
    case MapOp::kLess:
      return block.op(Opcode::kVCmpLt, a, b);
    case MapOp::kLessOrEqual:
      return block.op(Opcode::kVCmpLe, a, b);
    case MapOp::kSelect: {
      // A test of x < 0 is one that the instruction makes by itself.
      const Operation test = block.operations()[a];
      if (test.op == Opcode::kVCmpLt && block.known(test.operands[1]) == 0.0) {
        return block.op(Opcode::kVSelLt, test.operands[0], b, operands[2]);
      }
      return block.op(Opcode::kVSelEq, a, operands[2], b);
    }
  }
  throw std::logic_error("unknown element-wise operation");
}

}  // namespace swsim
