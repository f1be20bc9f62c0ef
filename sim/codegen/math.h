// The maths library: elementary functions as branch-free vector code.
#pragma once

#include "sim/codegen/block.h"
#include "sim/codegen/polynomial.h"

namespace swsim::codegen {

/// Computes in FP64 registers. The type sets the polynomials' degrees, for a relative error of about 1e-7
/// in FP32 and 1e-14 otherwise. NaN and infinite arguments give what C's functions give.
class Math {
 public:
  Math(Block& block, DataType type) : block_(block), single_(type == DataType::kF32) {}

  Var negate(Var x);
  Var abs(Var x);
  /// With a NaN, these two give `a`.
  Var min(Var a, Var b);
  Var max(Var a, Var b);
  Var floor(Var x);
  Var trunc(Var x);
  /// C's fmod, which is exact for any operands.
  Var remainder(Var x, Var y);
  /// Results below 4e-308 may become zero.
  Var exp(Var x);
  /// For zero and normal numbers. Every FP32 number is normal in a register.
  Var log(Var x);
  Var pow(Var x, Var y);
  Var erf(Var x);
  Var tanh(Var x);
  /// These two reduce their argument accurately up to 1e12, and not at all beyond 7e15.
  Var sin(Var x);
  Var cos(Var x);

 private:
  /// e^x = scale * (1 + rest * quotient), where the scale is a power of two.
  struct Exponential {
    Var scale;
    Var rest;
    Var quotient;
  };
  Exponential split_exponential(Var x, int scale_shift);
  Var whole_power(Var x, int exponent);
  Var reduced_sine(Var x, Var half_turns, Var parity);
  Var floor_of_magnitude(Var magnitude);
  /// `result`, which is an FP32 value if x is.
  Var as_exact_as(Var x, Var result) { return block_.is_single(x) ? block_.assume_single(result) : result; }
  Var shift_left(Var x, int bits);
  Var shift_right(Var x, int bits);
  Var horner(const Polynomial& polynomial, Var x, double factor = 1);

  Var number(double value) { return block_.constant(value); }
  Var add(Var a, Var b) { return block_.op(Opcode::vaddd, a, b); }
  Var sub(Var a, Var b) { return block_.op(Opcode::vsubd, a, b); }
  Var mul(Var a, Var b) { return block_.op(Opcode::vmuld, a, b); }
  Var fma(Var a, Var b, Var c) { return block_.op(Opcode::vmad, a, b, c); }
  Var fnma(Var a, Var b, Var c) { return block_.op(Opcode::vnmad, a, b, c); }
  /// 2.0 or 0.0.
  Var less(Var a, Var b) { return block_.op(Opcode::vfcmplt, a, b); }
  Var choose(Var test, Var then, Var otherwise) { return block_.op(Opcode::vseleq, test, otherwise, then); }
  Var if_negative(Var x, Var then, Var otherwise) { return block_.op(Opcode::vsellt, x, then, otherwise); }
  Var with_sign_of(Var sign, Var x) { return block_.op(Opcode::vcpys, sign, x); }

  Block& block_;
  bool single_;
};

}  // namespace swsim::codegen
