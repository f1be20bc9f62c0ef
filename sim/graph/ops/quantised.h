// What the quantised operators share with their lowering, and with the operators that expand into them.
#pragma once

#include "sim/graph/ops/expansion.h"

namespace swsim {

/// The inputs of a canonical ConvInteger or MatMulInteger, and then those that QLinearConv and QLinearMatMul
/// add. Each parameter broadcasts to what it applies to.
struct ProductSlot {
  enum { kLeft, kRight, kLeftZero, kRightZero, kBias, kLeftScale, kRightScale, kScale, kZero };
};

/// Stands for (integers - zero) * scale.
struct QuantisedValue {
  ValueId integers = kAbsent;
  ValueId scale = kAbsent;
  ValueId zero = kAbsent;
};

ValueId dequantised(const Expansion& x, const QuantisedValue& value);

/// The matrix product of the integers, scaled to real numbers.
ValueId real_product(const Expansion& x, const QuantisedValue& left, const QuantisedValue& right);
/// The same, where the left operand is real numbers that are quantised first.
ValueId dynamic_product(const Expansion& x, ValueId left, const QuantisedValue& right);

/// Marks an operator as quantised. If it rounds to integers, `zero_slot` is the input with their zero point.
Operator quantised(Operator op, int zero_slot = -1);

}  // namespace swsim
