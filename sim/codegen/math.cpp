// Each function reduces its argument to a short interval and evaluates a polynomial there. The coefficients
// come from Chebyshev interpolation of the host's long double functions, on first use. Each degree is the
// lowest that meets the type's accuracy.
#include "sim/codegen/math.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

namespace swsim::codegen {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr int kMantissaBits = 52;
constexpr int kExponentBias = 1023;
constexpr std::uint64_t kSignBit = 1ULL << 63;
/// From here on every number is whole.
constexpr double kAllWhole = 0x1p52;
/// Adding it rounds to a whole number, and leaves that in the low bits.
constexpr double kRounder = 0x1.8p52;
/// What rounding to FP64 takes from ln 2 and from pi.
constexpr double kLn2Tail = 2.3190468138462996e-17;
constexpr double kPiTail = 1.2246467991473532e-16;

struct ByPrecision {
  ByPrecision(long double (*function)(long double), double low, double high, int single_degree, int degree)
      : single(interpolate(function, low, high, single_degree)),
        full(interpolate(function, low, high, degree)) {}
  const Polynomial& operator()(bool is_single) const { return is_single ? single : full; }

  Polynomial single;
  Polynomial full;
};

}  // namespace

Var Math::horner(const Polynomial& polynomial, Var x, double factor) {
  Var sum = number(factor * polynomial.back());
  for (auto term = polynomial.rbegin() + 1; term != polynomial.rend(); ++term) {
    sum = fma(sum, x, number(factor * *term));
  }
  return sum;
}

/// The chip shifts whole vectors, so a mask removes what comes in from the next lane.
Var Math::shift_left(Var x, int bits) {
  return block_.op(Opcode::vandw, block_.op(Opcode::sllow, x, kNoVar, kNoVar, bits),
                   block_.constant_bits(~0ULL << bits));
}

Var Math::shift_right(Var x, int bits) {
  return block_.op(Opcode::vandw, block_.op(Opcode::srlow, x, kNoVar, kNoVar, bits),
                   block_.constant_bits(~0ULL >> bits));
}

Var Math::negate(Var x) {
  return as_exact_as(x, block_.op(Opcode::vxorw, x, block_.constant_bits(kSignBit)));
}

Var Math::abs(Var x) {
  return with_sign_of(number(0), x);
}

Var Math::min(Var a, Var b) {
  return block_.known(b) == 0.0 ? if_negative(a, a, b) : choose(less(b, a), b, a);
}

Var Math::max(Var a, Var b) {
  return block_.known(b) == 0.0 ? if_negative(a, b, a) : choose(less(a, b), b, a);
}

Var Math::floor_of_magnitude(Var magnitude) {
  const Var nearest = sub(add(magnitude, number(kAllWhole)), number(kAllWhole));
  const Var below = fnma(less(magnitude, nearest), number(0.5), nearest);
  return choose(less(magnitude, number(kAllWhole)), below, magnitude);
}

Var Math::trunc(Var x) {
  return as_exact_as(x, with_sign_of(x, floor_of_magnitude(abs(x))));
}

/// An FMA gives the rest of a rounded quotient exactly, so each step takes off 50 bits at least. Without
/// branches there are as many steps as the largest ratio of the type needs.
Var Math::remainder(Var x, Var y) {
  constexpr int kBitsInStep = 50;
  constexpr int kSafeRatioBits = 900;
  const std::optional<double> known = block_.known(y);
  const int highest = single_ ? 128 : 1024;
  const int lowest = known && std::isnormal(*known) ? std::ilogb(*known) : single_ ? -149 : -1074;
  const Var divisor = abs(y);
  Var rest = abs(x);
  // The last step makes up for a quotient that was rounded up.
  for (int bits = std::max(highest - lowest, 0); bits > -kBitsInStep; bits -= kBitsInStep) {
    // A multiple of the divisor keeps the quotient finite.
    Var multiple = divisor;
    for (int excess = bits; excess > kSafeRatioBits; excess -= kSafeRatioBits - kBitsInStep) {
      const Var far = less(multiple, mul(abs(rest), number(std::ldexp(1, -kSafeRatioBits))));
      multiple = choose(far, mul(multiple, number(std::ldexp(1, kSafeRatioBits - kBitsInStep))), multiple);
    }
    rest = fnma(floor(block_.op(Opcode::vdivd, rest, multiple)), multiple, rest);
  }
  const Var endless = block_.op(Opcode::vfcmpeq, divisor, number(kInfinity));
  return choose(endless, fma(x, number(0), x), with_sign_of(x, rest));
}

Var Math::floor(Var x) {
  const Var rounder = with_sign_of(x, number(kAllWhole));
  const Var nearest = sub(add(x, rounder), rounder);
  const Var below = with_sign_of(x, fnma(less(x, nearest), number(0.5), nearest));
  return as_exact_as(x, choose(less(abs(x), number(kAllWhole)), below, x));
}

/// With x = n ln 2 + r, the scale is 2^(n + scale_shift), and the quotient (e^r - 1) / r / 2^scale_shift.
Math::Exponential Math::split_exponential(Var x, int scale_shift) {
  constexpr double kReach = std::numbers::ln2 / 2;
  static const ByPrecision quotient([](long double r) { return r == 0 ? 1 : std::expm1(r) / r; }, -kReach,
                                    kReach, 5, 9);
  const Var rounder = number(kRounder + kExponentBias + scale_shift);
  const Var biased = fma(x, number(std::numbers::log2e), rounder);
  const Var n = sub(biased, rounder);
  Var rest = fnma(n, number(std::numbers::ln2), x);
  if (!single_) rest = fnma(n, number(kLn2Tail), rest);
  return {shift_left(biased, kMantissaBits), rest,
          horner(quotient(single_), rest, std::ldexp(1, -scale_shift))};
}

Var Math::exp(Var x) {
  if (block_.cpe().has(Opcode::vexpd)) return block_.op(Opcode::vexpd, x);
  // At these limits the scale's exponent field is that of zero and of infinity. Halving the scale keeps it
  // finite for every finite result.
  const Exponential e = split_exponential(min(max(x, number(-708.4)), number(710.4)), -1);
  return mul(fma(e.quotient, e.rest, number(2)), e.scale);
}

Var Math::tanh(Var x) {
  // tanh x = m / (m + 2) with m = e^2x - 1, which is summed so as not to cancel near zero.
  const Var limited = min(max(x, number(-20)), number(20));
  const Exponential e = split_exponential(add(limited, limited), 0);
  const Var m = fma(mul(e.rest, e.scale), e.quotient, sub(e.scale, number(1)));
  return block_.op(Opcode::vdivd, m, add(m, number(2)));
}

Var Math::log(Var x) {
  // x = 2^n (1 + f), with 1 + f between the square roots of 1/2 and of 2.
  constexpr double kLow = std::numbers::sqrt2 / 2;
  static const ByPrecision quotient([](long double f) { return f == 0 ? 1 : std::log1p(f) / f; }, kLow - 1,
                                    2 * kLow - 1, 8, 17);
  constexpr auto kLowBits = std::bit_cast<std::uint64_t>(kLow);
  const Var moved =
      block_.op(Opcode::vaddl, x, block_.constant_bits(std::bit_cast<std::uint64_t>(1.0) - kLowBits));
  const Var field = shift_right(moved, kMantissaBits);
  const Var n = sub(block_.op(Opcode::vbisw, field, number(kAllWhole)), number(kAllWhole + kExponentBias));
  const Var mantissa = block_.op(Opcode::vandw, moved, block_.constant_bits((1ULL << kMantissaBits) - 1));
  const Var f = sub(block_.op(Opcode::vaddl, mantissa, number(kLow)), number(1));
  const Var regular = fma(n, number(std::numbers::ln2), mul(f, horner(quotient(single_), f)));
  const Var upper = choose(less(x, number(kInfinity)), regular, x);
  return if_negative(x, number(kNan), choose(x, upper, number(-kInfinity)));
}

Var Math::whole_power(Var x, int exponent) {
  if (exponent == 0) return number(1);
  const Var root = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? mul(root, root) : mul(mul(root, root), x);
}

Var Math::pow(Var x, Var y) {
  constexpr double kMostByProducts = 64;
  if (const auto known = block_.known(y);
      known && std::abs(*known) <= kMostByProducts && 2 * *known == std::floor(2 * *known)) {
    const int halves = static_cast<int>(2 * std::abs(*known));
    Var power = whole_power(x, halves / 2);
    if (halves % 2 == 1) power = mul(power, block_.op(Opcode::vsqrtd, x));
    return *known < 0 ? block_.op(Opcode::vdivd, number(1), power) : power;
  }
  // A zero factor wins over an infinite one: x^0 and 1^y are 1.
  const Var logarithm = log(abs(x));
  const Var magnitude = exp(choose(y, choose(logarithm, mul(y, logarithm), number(0)), number(0)));
  const Var half = mul(abs(y), number(0.5));
  const Var fraction = choose(less(half, number(kAllWhole)), sub(half, floor_of_magnitude(half)), number(0));
  const Var odd = block_.op(Opcode::vfcmpeq, fraction, number(0.5));
  const Var sign = choose(fraction, choose(odd, number(-1), number(kNan)), number(1));
  return mul(magnitude, if_negative(x, sign, number(1)));
}

Var Math::erf(Var x) {
  // erf x = x P(x^2 - c) up to x^2 = 2c, from where it rounds to 1. Centred so, the terms do not cancel.
  constexpr double kSingleCentre = 7.5;
  constexpr double kFullCentre = 16;
  static constexpr auto kQuotient = [](long double square) {
    return std::erf(std::sqrt(square)) / std::sqrt(square);
  };
  static const Polynomial single = interpolate([](long double u) { return kQuotient(u + kSingleCentre); },
                                               -kSingleCentre, kSingleCentre, 15);
  static const Polynomial full =
      interpolate([](long double u) { return kQuotient(u + kFullCentre); }, -kFullCentre, kFullCentre, 32);
  const double centre = single_ ? kSingleCentre : kFullCentre;
  const Var u = fma(x, x, number(-centre));
  const Var inner = mul(x, horner(single_ ? single : full, u));
  return choose(less(number(centre), u), with_sign_of(x, number(1)), inner);
}

/// sin(x - half_turns pi), negated if the lowest bit of `parity` is set.
Var Math::reduced_sine(Var x, Var half_turns, Var parity) {
  constexpr double kReach = 1.001 * std::numbers::pi / 2;
  static const ByPrecision quotient(
      [](long double square) { return std::sin(std::sqrt(square)) / std::sqrt(square); }, 0, kReach * kReach,
      4, 7);
  const Var rest = fnma(half_turns, number(kPiTail), fnma(half_turns, number(std::numbers::pi), x));
  const Var signed_rest = block_.op(Opcode::vxorw, rest, shift_left(parity, 63));
  return mul(signed_rest, horner(quotient(single_), mul(signed_rest, signed_rest)));
}

Var Math::sin(Var x) {
  const Var rounded = fma(x, number(std::numbers::inv_pi), number(kRounder));
  return reduced_sine(x, sub(rounded, number(kRounder)), rounded);
}

Var Math::cos(Var x) {
  const Var rounded = add(fma(x, number(std::numbers::inv_pi), number(0.5)), number(kRounder));
  return reduced_sine(x, sub(sub(rounded, number(kRounder)), number(0.5)), rounded);
}

}  // namespace swsim::codegen
