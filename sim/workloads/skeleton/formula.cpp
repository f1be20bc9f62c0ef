#include "sim/workloads/skeleton/formula.h"

namespace swsim::skeleton {
namespace {

Formula as_number(const char* comparison, const Formula& a, const Formula& b) {
  return {"Where", {Formula(comparison, {a, b}), 1.0, 0.0}};
}

}  // namespace

Formula::Formula(double number) : node_(std::make_shared<Node>(Node{.number = number})) {}

Formula::Formula(std::string op, std::vector<Formula> operands)
    : node_(std::make_shared<Node>(Node{std::move(op), std::move(operands)})) {}

Formula Formula::argument(int index) {
  Formula formula = 0.0;
  formula.node_ = std::make_shared<Node>(Node{.argument = index});
  return formula;
}

Formula select(const Formula& test, const Formula& then, const Formula& otherwise) {
  const Formula::Node& node = test.node();
  const auto is_number = [&](int operand, double number) {
    const Formula::Node& branch = node.operands[operand].node();
    return branch.op.empty() && branch.argument < 0 && branch.number == number;
  };
  if (node.op == "Where" && is_number(1, 1) && is_number(2, 0))
    return {"Where", {node.operands[0], then, otherwise}};
  return {"Where", {Formula("Equal", {test, 0.0}), otherwise, then}};
}

Formula operator-(const Formula& x) {
  return {"Neg", {x}};
}

Formula operator+(const Formula& a, const Formula& b) {
  return {"Add", {a, b}};
}

Formula operator-(const Formula& a, const Formula& b) {
  return {"Sub", {a, b}};
}

Formula operator*(const Formula& a, const Formula& b) {
  return {"Mul", {a, b}};
}

Formula operator/(const Formula& a, const Formula& b) {
  return {"Div", {a, b}};
}

Formula min(const Formula& a, const Formula& b) {
  return {"Min", {a, b}};
}

Formula max(const Formula& a, const Formula& b) {
  return {"Max", {a, b}};
}

Formula pow(const Formula& a, const Formula& b) {
  return {"Pow", {a, b}};
}

Formula operator<(const Formula& a, const Formula& b) {
  return as_number("Less", a, b);
}

Formula operator>(const Formula& a, const Formula& b) {
  return as_number("Greater", a, b);
}

Formula operator<=(const Formula& a, const Formula& b) {
  return as_number("LessOrEqual", a, b);
}

Formula operator>=(const Formula& a, const Formula& b) {
  return as_number("GreaterOrEqual", a, b);
}

Formula equal(const Formula& a, const Formula& b) {
  return as_number("Equal", a, b);
}

Formula abs(const Formula& x) {
  return {"Abs", {x}};
}

Formula sqrt(const Formula& x) {
  return {"Sqrt", {x}};
}

Formula exp(const Formula& x) {
  return {"Exp", {x}};
}

Formula log(const Formula& x) {
  return {"Log", {x}};
}

Formula erf(const Formula& x) {
  return {"Erf", {x}};
}

Formula tanh(const Formula& x) {
  return {"Tanh", {x}};
}

Formula sin(const Formula& x) {
  return {"Sin", {x}};
}

Formula cos(const Formula& x) {
  return {"Cos", {x}};
}

Formula floor(const Formula& x) {
  return {"Floor", {x}};
}

}  // namespace swsim::skeleton
