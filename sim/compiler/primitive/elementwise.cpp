#include <cmath>
#include <numbers>

#include "sim/compiler/primitive/rules.h"

namespace swsim::lowering {
namespace {

template <MapOp op>
Term unary(const Call& call) {
  return map(op, {call[0]});
}

template <MapOp op>
Term binary(const Call& call) {
  return map(op, {call[0], call[1]});
}

template <MapOp op>
Term swapped(const Call& call) {
  return map(op, {call[1], call[0]});
}

template <MapOp op>
Term variadic(const Call& call) {
  Term result = call[0];
  for (int input = 1; call.has(input); ++input) result = map(op, {result, call[input]});
  return result;
}

/// Unlike abs, it has a slope at 0, which a smooth function of it needs.
Term magnitude_of(Term x) {
  return select(less(0.0, x), x, -x);
}

Term softplus(Term x) {
  return relu(x) + log(exp(-magnitude_of(x)) + 1.0);
}

Term hard_sigmoid(Term x, double alpha, double beta) {
  return min(relu(x * alpha + beta), 1.0);
}

Term if_negative(Term x, Term then) {
  return select(less(0.0, x), x, then);
}

Term elu(Term x, double alpha, double rate = 1) {
  return if_negative(x, (exp(x * rate) - 1.0) * alpha);
}

Term gelu(const Call& call) {
  const Term x = call[0];
  if (call.node.text("approximate") == "tanh") {
    // (1 + tanh u) / 2 is the sigmoid of 2u.
    const double factor = -2 * std::sqrt(2 / std::numbers::pi);
    return x / (exp(x * (x * x * (0.044715 * factor) + factor)) + 1.0);
  }
  return x * (map(MapOp::kErf, {x * (1 / std::numbers::sqrt2)}) * 0.5 + 0.5);
}

Term hyperbolic(Term x, double sign) {
  const Term rising = exp(x);
  return rising * 0.5 + (0.5 * sign) / rising;
}

Term inverse_sinh(const Call& call) {
  const Term x = call[0];
  const Term magnitude = log(magnitude_of(x) + sqrt(x * x + 1.0));
  return select(less(0.0, x), magnitude, -magnitude);
}

/// The angle of the point (x, y), whose x is not negative. Each step halves it, until Taylor's series is
/// short.
Term angle_of(Term y, Term x) {
  constexpr int kHalvings = 3;
  for (int i = 0; i < kHalvings; ++i) x = x + sqrt(x * x + y * y);
  const Term tangent = y / x;
  const Term square = tangent * tangent;
  const int terms = y.draft().type == DataType::kF32 ? 5 : 10;
  Term series = 1.0 / (2 * terms - 1);
  for (int i = terms - 2; i >= 0; --i) series = 1.0 / (2 * i + 1) - square * series;
  return tangent * series * (1 << kHalvings);
}

Term inverse_tangent(const Call& call) {
  // Past this the angle is a right one to the last digit, and the squares stay finite.
  constexpr double kSteep = 1e17;
  const Term x = call[0];
  return angle_of(select(less(kSteep, x), kSteep, select(less(x, -kSteep), -kSteep, x)),
                  emit(x.draft(), Scalar{1}, {}, {}, x.draft().type));
}

Term round_to_even(const Call& call) {
  const Term x = call[0];
  const Term below = floor(x);
  const Term fraction = x - below;
  const Term odd = less(floor(below * 0.5) * 2.0, below);
  return below + select(equal(fraction, 0.5), odd, less(0.5, fraction));
}

Term shrink(const Call& call) {
  const Term x = call[0];
  const double bias = call.node.real("bias");
  const double lambda = call.node.real("lambd");
  const Term y = select(less(x, -lambda), x + bias, select(less(lambda, x), x - bias, 0.0));
  return is_floating(call.input_type(0)) ? y : map(MapOp::kTrunc, {y});
}

Term cast(const Call& call) {
  const DataType from = call.input_type(0);
  const DataType to = call[0].draft().type;
  if (to == DataType::kBool && from != DataType::kBool) return select(call[0], 1.0, 0.0);
  // FP32 does not hold every integer, so this takes an operation whose result is rounded.
  if (to == DataType::kF32 && from == DataType::kInt) return call[0] - 0.0;
  return to == DataType::kInt && is_floating(from) ? map(MapOp::kTrunc, {call[0]}) : call[0];
}

Term power(const Call& call) {
  const Term result = map(MapOp::kPow, {call[0], call[1]});
  // A whole power may come out of exp and log a little too small, and must not lose 1 by that.
  return is_floating(call.input_type(0)) ? result : map(MapOp::kTrunc, {result * (1 + 1e-13)});
}

Term modulo(const Call& call) {
  if (is_floating(call.input_type(0))) {
    const Term rest = map(MapOp::kRemainder, {call[0], call[1]});
    if (call.node.integer("fmod") != 0) return rest;
    const Term opposite = select(less(call[1], 0.0), less(0.0, rest), less(rest, 0.0));
    return select(opposite, rest + call[1], rest);
  }
  // An integer's division is exact, where a floating one by a constant would use the reciprocal.
  const Term ratio = map(MapOp::kDiv, {call[0], call[1]}, DataType::kInt);
  return call[0] - map(call.node.integer("fmod") != 0 ? MapOp::kTrunc : MapOp::kFloor, {ratio}) * call[1];
}

Term clip(const Call& call) {
  const Term above = call.has(1) ? max(call[0], call[1]) : call[0];
  return call.has(2) ? min(above, call[2]) : above;
}

}  // namespace

Rules elementwise_rules() {
  using C = const Call&;
  return {
      {"Abs", unary<MapOp::kAbs>},
      {"Cos", unary<MapOp::kCos>},
      {"Erf", unary<MapOp::kErf>},
      {"Exp", unary<MapOp::kExp>},
      {"Floor", unary<MapOp::kFloor>},
      {"Log", unary<MapOp::kLog>},
      {"Neg", unary<MapOp::kNeg>},
      {"Relu", unary<MapOp::kRelu>},
      {"Sin", unary<MapOp::kSin>},
      {"Sqrt", unary<MapOp::kSqrt>},
      {"Tanh", unary<MapOp::kTanh>},
      {"Cast", cast},
      {"Acos", [](C c) { return angle_of(sqrt(1.0 - c[0]), sqrt(c[0] + 1.0)) * 2.0; }},
      {"Asin", [](C c) { return angle_of(c[0], sqrt(1.0 - c[0] * c[0])); }},
      {"Atan", inverse_tangent},
      {"Acosh", [](C c) { return log(c[0] + sqrt(c[0] * c[0] - 1.0)); }},
      {"Asinh", inverse_sinh},
      {"Atanh", [](C c) { return log((c[0] + 1.0) / (1.0 - c[0])) * 0.5; }},
      {"Ceil", [](C c) { return -floor(-c[0]); }},
      {"Cosh", [](C c) { return hyperbolic(c[0], 1); }},
      {"Sinh", [](C c) { return hyperbolic(c[0], -1); }},
      {"Tan", [](C c) { return map(MapOp::kSin, {c[0]}) / map(MapOp::kCos, {c[0]}); }},
      {"Reciprocal", [](C c) { return 1.0 / c[0]; }},
      {"Round", round_to_even},
      {"Sign", [](C c) { return select(less(c[0], 0.0), -1.0, select(less(0.0, c[0]), 1.0, c[0])); }},

      {"Celu", [](C c) { return elu(c[0], c.node.real("alpha"), 1 / c.node.real("alpha")); }},
      {"Clip", clip},
      {"Elu", [](C c) { return elu(c[0], c.node.real("alpha")); }},
      {"Gelu", gelu},
      {"HardSigmoid", [](C c) { return hard_sigmoid(c[0], c.node.real("alpha"), c.node.real("beta")); }},
      {"HardSwish", [](C c) { return c[0] * hard_sigmoid(c[0], 1.0 / 6, 0.5); }},
      {"LeakyRelu", [](C c) { return if_negative(c[0], c[0] * c.node.real("alpha")); }},
      {"Mish", [](C c) { return c[0] * tanh(softplus(c[0])); }},
      {"PRelu", [](C c) { return if_negative(c[0], c[0] * c[1]); }},
      {"Selu", [](C c) { return elu(c[0], c.node.real("alpha")) * c.node.real("gamma"); }},
      {"Shrink", shrink},
      {"Sigmoid", [](C c) { return sigmoid(c[0]); }},
      {"Silu", [](C c) { return c[0] / (exp(-c[0]) + 1.0); }},
      {"Softplus", [](C c) { return softplus(c[0]); }},
      {"Softsign", [](C c) { return c[0] / (abs(c[0]) + 1.0); }},
      {"Swish", [](C c) { return c[0] / (exp(c[0] * -c.node.real("alpha")) + 1.0); }},
      {"ThresholdedRelu", [](C c) { return select(less(c.node.real("alpha"), c[0]), c[0], 0.0); }},

      {"Add", binary<MapOp::kAdd>},
      {"Sub", binary<MapOp::kSub>},
      {"Mul", binary<MapOp::kMul>},
      {"Div", [](C c) { return quotient(c[0], c[1]); }},
      {"Mod", modulo},
      {"Pow", power},
      {"Max", variadic<MapOp::kMax>},
      {"Min", variadic<MapOp::kMin>},
      {"Sum", variadic<MapOp::kAdd>},
      {"Mean", [](C c) { return quotient(variadic<MapOp::kAdd>(c), c.node.inputs.size()); }},

      {"Equal", binary<MapOp::kEqual>},
      {"Less", binary<MapOp::kLess>},
      {"LessOrEqual", binary<MapOp::kLessOrEqual>},
      {"Greater", swapped<MapOp::kLess>},
      {"GreaterOrEqual", swapped<MapOp::kLessOrEqual>},
      {"IsNaN", [](C c) { return equal(equal(c[0], c[0]), 0.0); }},
      {"Not", [](C c) { return equal(c[0], 0.0); }},
      {"And", [](C c) { return select(c[0], c[1], 0.0); }},
      {"Or", [](C c) { return select(c[0], 1.0, c[1]); }},
      {"Xor", [](C c) { return equal(equal(c[0], c[1]), 0.0); }},
      {"Where", [](C c) { return select(c[0], c[1], c[2]); }},
  };
}

}  // namespace swsim::lowering
