// Expressions simplify as they are built, from the range that each can take.
#include <algorithm>
#include <bit>

#include "sim/codegen/code.h"

namespace swsim::codegen {
namespace {

/// With the same register twice, each of these instructions multiplies it.
constexpr std::array<std::pair<int, Opcode>, 4> kScalings = {
    {{3, Opcode::s4subl}, {5, Opcode::s4addl}, {7, Opcode::s8subl}, {9, Opcode::s8addl}}};

Expr with_number(Opcode op, Expr a, std::int64_t b, std::int64_t lowest, std::int64_t highest) {
  return a.code().operation(op, a, a.code().number(b), {}, lowest, highest);
}

Expr select_within(Expr condition, Expr a, Expr b, std::int64_t lowest, std::int64_t highest) {
  if (condition.is_number()) return condition.is(0) ? b : a;
  return a.code().operation(Opcode::selne, condition, a, b, lowest, highest);
}

/// a + b in one instruction, if a is 4 or 8 times something.
std::optional<Expr> scaled_sum(Expr a, Expr b) {
  const auto shift = a.as(Opcode::sll);
  if (!shift || !((*shift)[1].is(2) || (*shift)[1].is(3)) || b.is_number()) return std::nullopt;
  return a.code().operation((*shift)[1].is(2) ? Opcode::s4addl : Opcode::s8addl, (*shift)[0], b, {},
                            a.lowest() + b.lowest(), a.highest() + b.highest());
}

}  // namespace

std::int64_t Expr::lowest() const {
  return code_->nodes_[node_].lowest;
}

std::int64_t Expr::highest() const {
  return code_->nodes_[node_].highest;
}

int Expr::level() const {
  return code_->nodes_[node_].level;
}

std::optional<std::array<Expr, 2>> Expr::as(Opcode op) const {
  const Code::Node& node = code_->nodes_[node_];
  if (node.op != op) return std::nullopt;
  return std::array{Expr(code_, node.operands[0]), Expr(code_, node.operands[1])};
}

bool Expr::is_number() const {
  return lowest() == highest();
}

bool Expr::is(std::int64_t number) const {
  return is_number() && lowest() == number;
}

/// The term that changes most often comes first, and the others gather, so that their sum leaves the loop.
Expr operator+(Expr a, Expr b) {
  if (a.level() < b.level()) std::swap(a, b);
  if (b.is(0)) return a;
  const auto sum = a.as(Opcode::addl);
  if (sum && std::max((*sum)[1].level(), b.level()) < a.level()) return (*sum)[0] + ((*sum)[1] + b);
  if (const auto scaled = scaled_sum(a, b)) return *scaled;
  if (const auto scaled = scaled_sum(b, a)) return *scaled;
  return a.code().operation(Opcode::addl, a, b, {}, a.lowest() + b.lowest(), a.highest() + b.highest());
}

Expr operator-(Expr a, Expr b) {
  if (a.node() == b.node()) return a.code().number(0);
  if (b.is_number()) return a + -b.lowest();
  return a.code().operation(Opcode::subl, a, b, {}, a.lowest() - b.highest(), a.highest() - b.lowest());
}

Expr operator+(Expr a, std::int64_t b) {
  return a + a.code().number(b);
}

Expr operator*(Expr a, std::int64_t b) {
  if (b == 1) return a;
  const auto [lowest, highest] = std::minmax({a.lowest() * b, a.highest() * b});
  if (b > 0 && std::has_single_bit<std::uint64_t>(b))
    return with_number(Opcode::sll, a, std::countr_zero<std::uint64_t>(b), lowest, highest);
  for (const auto& [factor, op] : kScalings) {
    if (b == factor) return a.code().operation(op, a, a, {}, lowest, highest);
    if (b > 0 && b >> std::countr_zero<std::uint64_t>(b) == factor) return a * factor * (b / factor);
  }
  return with_number(Opcode::mull, a, b, lowest, highest);
}

Expr operator*(Expr a, Expr b) {
  if (a.is_number()) std::swap(a, b);
  if (b.is_number()) return a * b.lowest();
  const auto [lowest, highest] = std::minmax({a.lowest() * b.lowest(), a.lowest() * b.highest(),
                                              a.highest() * b.lowest(), a.highest() * b.highest()});
  return a.code().operation(Opcode::mull, a, b, {}, lowest, highest);
}

Expr operator/(Expr a, std::int64_t b) {
  if (b == 1) return a;
  const int bits = std::bit_width<std::uint64_t>(b - 1);
  if (std::has_single_bit<std::uint64_t>(b))
    return with_number(Opcode::sra, a, bits, a.lowest() / b, a.highest() / b);
  // Granlund and Montgomery, "Division by Invariant Integers using Multiplication", PLDI 1994.
  const int shift = std::bit_width<std::uint64_t>(a.highest()) + bits;
  return with_number(Opcode::sra, a * ceil_div(std::int64_t{1} << shift, b), shift, a.lowest() / b,
                     a.highest() / b);
}

Expr operator%(Expr a, std::int64_t b) {
  if (a.highest() < b) return a;
  if (a.is_number()) return a.code().number(a.lowest() % b);
  if (std::has_single_bit<std::uint64_t>(b)) return with_number(Opcode::and_, a, b - 1, 0, b - 1);
  return a.code().operation(Opcode::subl, a, a / b * b, {}, 0, b - 1);
}

Expr operator&&(Expr a, Expr b) {
  if (a.is_number()) return a.is(0) ? a : b;
  if (b.is_number()) return b.is(0) ? b : a;
  return a.code().operation(Opcode::and_, a, b, {}, 0, 1);
}

Expr less(Expr a, Expr b) {
  return a.code().operation(Opcode::cmplt, a, b, {}, a.highest() < b.lowest() ? 1 : 0,
                            a.lowest() < b.highest() ? 1 : 0);
}

Expr less(Expr a, std::int64_t b) {
  return less(a, a.code().number(b));
}

Expr equal(Expr a, Expr b) {
  if (a.is_number()) std::swap(a, b);
  const bool possible = a.lowest() <= b.highest() && b.lowest() <= a.highest();
  return a.code().operation(Opcode::cmpeq, a, b, {}, possible && a.is_number() ? 1 : 0, possible ? 1 : 0);
}

Expr equal(Expr a, std::int64_t b) {
  return equal(a, a.code().number(b));
}

Expr round_down(Expr a, std::int64_t power_of_two) {
  if (power_of_two == 1) return a;
  return with_number(Opcode::andnot, a, power_of_two - 1, a.lowest() & -power_of_two,
                     a.highest() & -power_of_two);
}

Expr select(Expr condition, Expr then, Expr otherwise) {
  return select_within(condition, then, otherwise, std::min(then.lowest(), otherwise.lowest()),
                       std::max(then.highest(), otherwise.highest()));
}

Expr clamp(Expr a, std::int64_t low, std::int64_t high) {
  Code& code = a.code();
  const std::int64_t lowest = std::clamp(a.lowest(), low, high);
  const Expr raised =
      select_within(less(a, low), code.number(low), a, std::max(a.lowest(), low), std::max(a.highest(), low));
  return select_within(less(raised, high + 1), raised, code.number(high), lowest,
                       std::clamp(a.highest(), low, high));
}

}  // namespace swsim::codegen
