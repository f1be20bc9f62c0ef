// Expressions simplify as they are built, from the range that each can take.
#include <algorithm>
#include <bit>

#include "sim/compiler/emit/code.h"

namespace swsim::compiler {
namespace {

Expr with_number(Opcode op, Expr a, std::int64_t b, std::int64_t lowest, std::int64_t highest) {
  return a.code().operation(op, a, a.code().number(b), {}, lowest, highest);
}

Expr select(Expr condition, Expr a, Expr b, std::int64_t lowest, std::int64_t highest) {
  if (condition.is_number()) return condition.is(0) ? b : a;
  return a.code().operation(Opcode::kSel, condition, a, b, lowest, highest);
}

}  // namespace

std::int64_t Expr::lowest() const {
  return code_->nodes_[node_].lowest;
}

std::int64_t Expr::highest() const {
  return code_->nodes_[node_].highest;
}

bool Expr::is_number() const {
  return lowest() == highest();
}

bool Expr::is(std::int64_t number) const {
  return is_number() && lowest() == number;
}

Expr operator+(Expr a, Expr b) {
  if (a.is_number()) std::swap(a, b);
  if (b.is(0)) return a;
  return a.code().operation(Opcode::kAdd, a, b, {}, a.lowest() + b.lowest(), a.highest() + b.highest());
}

Expr operator-(Expr a, Expr b) {
  if (a.node() == b.node()) return a.code().number(0);
  if (b.is_number()) return a + -b.lowest();
  return a.code().operation(Opcode::kSub, a, b, {}, a.lowest() - b.highest(), a.highest() - b.lowest());
}

Expr operator+(Expr a, std::int64_t b) {
  return a + a.code().number(b);
}

Expr operator*(Expr a, std::int64_t b) {
  if (b == 1) return a;
  const auto [lowest, highest] = std::minmax({a.lowest() * b, a.highest() * b});
  const bool shifts = b > 0 && std::has_single_bit<std::uint64_t>(b);
  return with_number(shifts ? Opcode::kShl : Opcode::kMul, a, shifts ? std::countr_zero<std::uint64_t>(b) : b,
                     lowest, highest);
}

Expr operator/(Expr a, std::int64_t b) {
  if (b == 1) return a;
  const int bits = std::bit_width<std::uint64_t>(b - 1);
  if (std::has_single_bit<std::uint64_t>(b))
    return with_number(Opcode::kShr, a, bits, a.lowest() / b, a.highest() / b);
  // Granlund and Montgomery, "Division by Invariant Integers using Multiplication", PLDI 1994.
  const int shift = std::bit_width<std::uint64_t>(a.highest()) + bits;
  return with_number(Opcode::kShr, a * ceil_div(std::int64_t{1} << shift, b), shift, a.lowest() / b,
                     a.highest() / b);
}

Expr operator%(Expr a, std::int64_t b) {
  if (a.highest() < b) return a;
  if (a.is_number()) return a.code().number(a.lowest() % b);
  if (std::has_single_bit<std::uint64_t>(b)) return with_number(Opcode::kAnd, a, b - 1, 0, b - 1);
  return a.code().operation(Opcode::kSub, a, a / b * b, {}, 0, b - 1);
}

Expr operator&&(Expr a, Expr b) {
  if (a.is_number()) return a.is(0) ? a : b;
  if (b.is_number()) return b.is(0) ? b : a;
  return a.code().operation(Opcode::kAnd, a, b, {}, 0, 1);
}

Expr less(Expr a, std::int64_t b) {
  return with_number(Opcode::kSlt, a, b, a.highest() < b ? 1 : 0, a.lowest() < b ? 1 : 0);
}

Expr equal(Expr a, Expr b) {
  if (a.is_number()) std::swap(a, b);
  const bool possible = a.lowest() <= b.highest() && b.lowest() <= a.highest();
  return a.code().operation(Opcode::kSeq, a, b, {}, possible && a.is_number() ? 1 : 0, possible ? 1 : 0);
}

Expr equal(Expr a, std::int64_t b) {
  return equal(a, a.code().number(b));
}

Expr round_down(Expr a, std::int64_t power_of_two) {
  if (power_of_two == 1) return a;
  return with_number(Opcode::kAnd, a, -power_of_two, a.lowest() & -power_of_two, a.highest() & -power_of_two);
}

Expr clamp(Expr a, std::int64_t low, std::int64_t high) {
  Code& code = a.code();
  const std::int64_t lowest = std::clamp(a.lowest(), low, high);
  const Expr raised =
      select(less(a, low), code.number(low), a, std::max(a.lowest(), low), std::max(a.highest(), low));
  return select(less(raised, high + 1), raised, code.number(high), lowest,
                std::clamp(a.highest(), low, high));
}

}  // namespace swsim::compiler
