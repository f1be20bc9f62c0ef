// Operators that work element by element, with broadcasting.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/graph/ops/loops.h"
#include "sim/graph/registry.h"

namespace swsim {
namespace {

using NeedRule = void (*)(const NeedFlow&);

/// The types that an operator takes and gives.
enum class Typing { kFloating, kNumbers, kLogical, kComparison };

void prepare_broadcast(Draft& d, Typing typing) {
  if (typing == Typing::kFloating) d.expect_floating();
  if (typing == Typing::kLogical) d.expect_type(0, DataType::kBool);
  Shape shape = d.shape(0);
  for (int slot = 1; slot < d.input_count(); ++slot) {
    if (d.node.op != "Pow") d.expect_same_type(slot, 0);
    shape = d.broadcast(shape, d.shape(slot));
  }
  d.yield(shape, typing == Typing::kComparison ? DataType::kBool : d.type(0));
}

/// Reshapes the second input so that its first axis meets `axis` of the first.
void align_second_input(Draft& d, std::int64_t axis) {
  Shape aligned = d.shape(1);
  const std::int64_t rank = d.rank(0) - d.axis(axis, d.rank(0));
  if (element_count(aligned) == 1 || rank == d.rank(1)) return;
  if (rank < d.rank(1)) d.fail("mismatched shapes: " + d.describe(1) + " does not fit at that axis");
  aligned.resize(rank, 1);
  d.convert_input(1, "Reshape", {{"shape", aligned}});
}

/// Before opset 7, broadcasting was asked for with attributes.
void resolve_legacy_broadcast(Draft& d) {
  if (d.node.integer("broadcast") != 0 && d.node.has("axis")) align_second_input(d, d.node.integer("axis"));
  if (d.node.op == "PRelu" && d.spec.opset < 7 && d.rank(1) == 1 && d.rank(0) > 1) align_second_input(d, 1);
  d.node.attributes.erase("broadcast");
  d.node.attributes.erase("axis");
}

Operator unary(const char* name, double (*f)(double), NeedRule needs = nullptr,
               Typing typing = Typing::kFloating) {
  return {name,
          1,
          1,
          1,
          {},
          [typing](Draft& d) { prepare_broadcast(d, typing); },
          [f](const Evaluation& e) {
            std::transform(e.x().data.begin(), e.x().data.end(), e.y().data.begin(), f);
          },
          needs};
}

/// A unary operator with one or two real attributes, which `f` gets after the element.
Operator activation(const char* name, const std::vector<AttributeRule>& rules,
                    double (*f)(double, double, double)) {
  Operator op = unary(name, nullptr, needs_same_sign);
  op.attributes = rules;
  op.evaluate = [first = rules.front().name, last = rules.back().name, f](const Evaluation& e) {
    const double a = e.node.real(first);
    const double b = e.node.real(last);
    for (std::size_t i = 0; i < e.x().data.size(); ++i) e.y().data[i] = f(e.x().data[i], a, b);
  };
  return op;
}

void fold_inputs(const Evaluation& e, loops::BinaryFunction f) {
  loops::broadcast_into(e.y(), e.x());
  for (std::size_t slot = 1; slot < e.in.size(); ++slot) {
    loops::combine_into(e.y(), *e.in[slot], f);
    if (!e.rounds_each_step() || !is_floating(e.y().type)) continue;
    for (double& item : e.y().data) item = static_cast<float>(item);
  }
}

Operator variadic(const char* name, loops::BinaryFunction f, NeedRule needs) {
  return {name,
          1,
          kMany,
          1,
          {},
          [](Draft& d) { prepare_broadcast(d, Typing::kNumbers); },
          [f](const Evaluation& e) { fold_inputs(e, f); },
          needs};
}

Operator binary(const char* name, loops::BinaryFunction f, Typing typing, NeedRule needs = nullptr) {
  return {name,
          2,
          2,
          1,
          {rule::flag("broadcast"), rule::integer("axis")},
          [typing](Draft& d) {
            resolve_legacy_broadcast(d);
            prepare_broadcast(d, typing);
          },
          [f](const Evaluation& e) { fold_inputs(e, f); },
          needs};
}

/// A rectifier halves the variance, which the weights before it make up for.
void needs_of_rectifier(const NeedFlow& flow) {
  flow.require(0, {.sign = flow.wanted.sign, .gain = std::numbers::sqrt2});
}

void needs_of_clip(const NeedFlow& flow) {
  needs_of_rectifier(flow);
  flow.require(1, {Need::Sign::kNegative, 0.25});
  flow.require(2, kPositiveNeed);
}

void needs_of_sum(const NeedFlow& flow) {
  Need need{.sign = flow.wanted.sign, .gain = flow.wanted.gain, .index_limit = flow.wanted.index_limit};
  int computed = 0;
  double offset = 0;
  for (const ValueId input : flow.node.inputs) {
    computed += flow.graph.values[input].role == Value::Role::kComputed;
    offset += flow.graph.values[input].scalar.value_or(0);
  }
  // Residual branches are damped, so that the variance does not double with each block.
  if (computed > 1) need.gain = 0.5;
  if (need.index_limit > 0) {
    const double room = static_cast<double>(need.index_limit) - (offset > 0 ? offset : 0);
    need.index_limit = offset > 0 ? static_cast<std::int64_t>(std::max(room, 1.0)) : 1;
  }
  for (int slot = 0; slot < std::ssize(flow.node.inputs); ++slot) flow.require(slot, need);
}

void needs_of_difference(const NeedFlow& flow) {
  if (flow.wanted.sign == Need::Sign::kAny) return;
  const int larger = flow.wanted.sign == Need::Sign::kPositive ? 0 : 1;
  flow.require(larger, kPositiveNeed);
  flow.require(1 - larger, {Need::Sign::kPositive, 0.25});
}

void needs_of_negation(const NeedFlow& flow) {
  if (flow.wanted.sign == Need::Sign::kAny) return;
  flow.require(0, flow.wanted.sign == Need::Sign::kPositive ? kNegativeNeed : kPositiveNeed);
}

void needs_of_product(const NeedFlow& flow) {
  if (flow.node.inputs[0] == flow.node.inputs[1] || flow.wanted.sign == Need::Sign::kAny) return;
  flow.require(0, {flow.wanted.sign});
  flow.require(1, kPositiveNeed);
}

void needs_of_quotient(const NeedFlow& flow) {
  flow.require(0, {flow.wanted.sign});
  flow.require(1, kPositiveNeed);
}

void needs_of_power(const NeedFlow& flow) {
  const std::optional<double> exponent = flow.graph.values[flow.node.inputs[1]].scalar;
  if (!exponent || *exponent < 0 || *exponent != std::floor(*exponent)) {
    flow.require(0, kPositiveNeed);
  } else if (std::fmod(*exponent, 2) != 0) {
    flow.require(0, {flow.wanted.sign});
  }
}

/// Keeps clear of the poles.
void needs_of_tangent(const NeedFlow& flow) {
  flow.require(0, {.magnitude = 1, .gain = 0.25});
}

double softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}

void evaluate_gelu(const Evaluation& e) {
  const bool exact = e.node.text("approximate") == "none";
  for (std::size_t i = 0; i < e.x().data.size(); ++i) {
    const double x = e.x().data[i];
    const double gate = exact ? std::erf(x / std::numbers::sqrt2)
                              : std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
    e.y().data[i] = 0.5 * x * (1 + gate);
  }
}

void evaluate_mod(const Evaluation& e) {
  if (e.node.integer("fmod") != 0) return fold_inputs(e, [](double a, double b) { return std::fmod(a, b); });
  fold_inputs(e, [](double a, double b) {
    const double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  });
}

void evaluate_mean(const Evaluation& e) {
  fold_inputs(e, loops::add);
  for (double& item : e.y().data) item /= static_cast<double>(e.in.size());
}

void prepare_where(Draft& d) {
  d.expect_type(0, DataType::kBool);
  d.expect_same_type(2, 1);
  d.yield(d.broadcast(d.broadcast(d.shape(0), d.shape(1)), d.shape(2)), d.type(1));
}

void evaluate_where(const Evaluation& e) {
  Tensor condition = e.y();
  Tensor otherwise = e.y();
  loops::broadcast_into(condition, *e.in[0]);
  loops::broadcast_into(e.y(), *e.in[1]);
  loops::broadcast_into(otherwise, *e.in[2]);
  for (std::size_t i = 0; i < condition.data.size(); ++i) {
    if (condition.data[i] == 0) e.y().data[i] = otherwise.data[i];
  }
}

void prepare_clip(Draft& d) {
  d.attribute_to_input("min", 1);
  d.attribute_to_input("max", 2);
  for (const int slot : {1, 2}) {
    d.expect_single(slot);
    d.expect_same_type(slot, 0);
  }
  d.yield(d.shape(0));
}

void evaluate_clip(const Evaluation& e) {
  e.y().data = e.x().data;
  if (e.in[1] != nullptr) loops::combine_into(e.y(), *e.in[1], loops::maximum);
  if (e.in[2] != nullptr) loops::combine_into(e.y(), *e.in[2], loops::minimum);
}

void prepare_cast(Draft& d) {
  const std::string& to = d.node.text("to");
  d.yield(d.shape(0), to == "int" ? DataType::kInt : to == "bool" ? DataType::kBool : DataType::kF64);
  d.node.attributes.clear();
}

void prepare_cast_like(Draft& d) {
  d.yield(d.shape(0), d.type(1));
  d.node.op = "Cast";
  d.node.inputs.resize(1);
}

void add_unary_operators(OperatorTable& t) {
  const Typing numbers = Typing::kNumbers;
  t.push_back(unary(
      "Relu", [](double x) { return loops::maximum(x, 0); }, needs_of_rectifier, numbers));
  t.push_back(unary(
      "Abs", [](double x) { return std::abs(x); }, nullptr, numbers));
  t.push_back(unary(
      "Neg", [](double x) { return -x; }, needs_of_negation, numbers));
  t.push_back(unary(
      "Sign", [](double x) { return x > 0   ? 1
                                    : x < 0 ? -1
                                            : x; }, needs_same_sign, numbers));
  t.push_back(unary(
      "Floor", [](double x) { return std::floor(x); }, nullptr, numbers));
  t.push_back(unary(
      "Ceil", [](double x) { return std::ceil(x); }, needs_same_sign, numbers));
  t.push_back(unary(
      "Round", [](double x) { return std::nearbyint(x); }, needs_same_sign, numbers));
  t.push_back(unary(
      "Reciprocal", [](double x) { return 1 / x; }, needs_positive));
  t.push_back(unary(
      "Sqrt", [](double x) { return std::sqrt(x); }, needs_positive));
  t.push_back(unary(
      "Log", [](double x) { return std::log(x); }, needs_positive));
  t.push_back(unary("Exp", [](double x) { return std::exp(x); }));
  t.push_back(unary(
      "Erf", [](double x) { return std::erf(x); }, needs_same_sign));
  t.push_back(unary(
      "Tanh", [](double x) { return std::tanh(x); }, needs_same_sign));
  t.push_back(unary(
      "Sin", [](double x) { return std::sin(x); }, needs_same_sign));
  t.push_back(unary("Cos", [](double x) { return std::cos(x); }));
  t.push_back(unary(
      "Tan", [](double x) { return std::tan(x); }, needs_of_tangent));
  t.push_back(unary(
      "Sinh", [](double x) { return std::sinh(x); }, needs_same_sign));
  t.push_back(unary(
      "Asinh", [](double x) { return std::asinh(x); }, needs_same_sign));
  t.push_back(unary(
      "Acosh", [](double x) { return std::acosh(x); },
      [](const NeedFlow& flow) {
        flow.require(0, {Need::Sign::kPositive, 2});
      }));
  t.push_back(unary(
      "Atanh", [](double x) { return std::atanh(x); }, needs_of_tangent));
  t.push_back(unary(
      "Asin", [](double x) { return std::asin(x); }, needs_of_tangent));
  t.push_back(unary(
      "Acos", [](double x) { return std::acos(x); }, needs_of_tangent));
  t.push_back(unary(
      "Atan", [](double x) { return std::atan(x); }, needs_same_sign));
  t.push_back(unary("Cosh", [](double x) { return std::cosh(x); }));
  t.push_back(unary(
      "Not", [](double x) -> double { return x == 0; }, nullptr, Typing::kLogical));
  t.push_back(unary(
      "IsNaN", [](double x) -> double { return std::isnan(x); }, nullptr, Typing::kComparison));
}

void add_activation_operators(OperatorTable& t) {
  using rule::real;
  t.push_back(unary("Sigmoid", loops::sigmoid));
  t.push_back(unary("Softplus", softplus));
  t.push_back(unary(
      "Softsign", [](double x) { return x / (1 + std::abs(x)); }, needs_same_sign));
  t.push_back(unary(
      "Silu", [](double x) { return x * loops::sigmoid(x); }, needs_of_rectifier));
  t.push_back(unary(
      "Mish", [](double x) { return x * std::tanh(softplus(x)); }, needs_of_rectifier));
  t.push_back(unary(
      "HardSwish", [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }, needs_of_rectifier));
  t.push_back(unary("Gelu", nullptr, needs_of_rectifier));
  t.back().attributes = {rule::choice("approximate", {"none", "tanh"})};
  t.back().evaluate = evaluate_gelu;
  t.push_back(activation("Swish", {real("alpha", 1)},
                         [](double x, double a, double) { return x * loops::sigmoid(a * x); }));
  t.push_back(activation("LeakyRelu", {real("alpha", 0.01F)},
                         [](double x, double a, double) { return x < 0 ? a * x : x; }));
  t.push_back(activation("Elu", {real("alpha", 1)},
                         [](double x, double a, double) { return x < 0 ? a * std::expm1(x) : x; }));
  t.push_back(activation("Celu", {real("alpha", 1)},
                         [](double x, double a, double) { return x < 0 ? a * std::expm1(x / a) : x; }));
  t.push_back(activation("Selu",
                         {real("alpha", 1.67326319217681884765625), real("gamma", 1.05070102214813232421875)},
                         [](double x, double a, double g) { return g * (x < 0 ? a * std::expm1(x) : x); }));
  t.push_back(activation("ThresholdedRelu", {real("alpha", 1)},
                         [](double x, double a, double) { return x > a ? x : 0; }));
  t.push_back(activation("HardSigmoid", {real("alpha", 0.2F), real("beta", 0.5)},
                         [](double x, double a, double b) { return std::clamp(a * x + b, 0.0, 1.0); }));
  t.push_back(
      activation("Shrink", {real("bias", 0), real("lambd", 0.5)}, [](double x, double bias, double lambd) {
        return x < -lambd ? x + bias : x > lambd ? x - bias : 0;
      }));
}

void add_binary_operators(OperatorTable& t) {
  const Typing numbers = Typing::kNumbers;
  const Typing comparison = Typing::kComparison;
  t.push_back(binary("Add", loops::add, numbers, needs_of_sum));
  t.push_back(binary("Sub", loops::subtract, numbers, needs_of_difference));
  t.push_back(binary("Mul", loops::multiply, numbers, needs_of_product));
  t.push_back(binary("Div", loops::divide, numbers, needs_of_quotient));
  t.push_back(binary(
      "Pow", [](double a, double b) { return std::pow(a, b); }, numbers, needs_of_power));
  t.push_back(binary(
      "PRelu", [](double x, double slope) { return x < 0 ? slope * x : x; }, numbers, needs_same_sign));
  t.push_back(binary("Mod", nullptr, numbers, needs_of_quotient));
  t.back().attributes.push_back(rule::flag("fmod"));
  t.back().evaluate = evaluate_mod;
  t.push_back(binary(
      "Equal", [](double a, double b) -> double { return a == b; }, comparison));
  t.push_back(binary(
      "Less", [](double a, double b) -> double { return a < b; }, comparison));
  t.push_back(binary(
      "LessOrEqual", [](double a, double b) -> double { return a <= b; }, comparison));
  t.push_back(binary(
      "Greater", [](double a, double b) -> double { return a > b; }, comparison));
  t.push_back(binary(
      "GreaterOrEqual", [](double a, double b) -> double { return a >= b; }, comparison));
  t.push_back(binary("And", loops::minimum, Typing::kLogical));
  t.push_back(binary("Or", loops::maximum, Typing::kLogical));
  t.push_back(binary(
      "Xor", [](double a, double b) -> double { return a != b; }, Typing::kLogical));
}

}  // namespace

void add_elementwise_operators(OperatorTable& table) {
  add_unary_operators(table);
  add_activation_operators(table);
  add_binary_operators(table);
  table.push_back(variadic("Sum", loops::add, needs_of_sum));
  table.push_back(variadic("Max", loops::maximum, needs_same_of_all));
  table.push_back(variadic("Min", loops::minimum, needs_same_of_all));
  table.push_back(variadic("Mean", nullptr, needs_same_sign));
  table.back().evaluate = evaluate_mean;
  table.push_back({"Where", 3, 3, 1, {}, prepare_where, evaluate_where, needs_same_of_all});
  table.push_back(
      {"Clip", 1, 3, 1, {rule::real("min"), rule::real("max")}, prepare_clip, evaluate_clip, needs_of_clip});

  // The rounding attributes concern 8-bit floats only.
  std::vector<AttributeRule> cast_rules = {rule::ignored("saturate"), rule::ignored("round_mode")};
  table.push_back({"CastLike", 2, 2, 1, cast_rules, prepare_cast_like});
  cast_rules.push_back(rule::required(rule::choice("to", {"float", "f32", "f64", "int", "bool"})));
  table.push_back({"Cast", 1, 1, 1, cast_rules, prepare_cast,
                   [](const Evaluation& e) { e.y().data = e.x().data; }, needs_same_of_first});
}

}  // namespace swsim
