#include "sim/codegen/block.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace swsim {
namespace {

bool commutes(Opcode op) {
  switch (op) {
    case Opcode::kVAdd:
    case Opcode::kVMul:
    case Opcode::kVFma:
    case Opcode::kVFnma:
    case Opcode::kVCmpEq:
    case Opcode::kVAnd:
    case Opcode::kVOr:
    case Opcode::kVXor:
    case Opcode::kVAddInt:
      return true;
    default:
      return false;
  }
}

/// An instruction's result when each operand has one value in all its lanes.
std::optional<double> fold(Opcode op, double a, double b, double c, std::int64_t imm) {
  const auto x = std::bit_cast<std::uint64_t>(a);
  const auto y = std::bit_cast<std::uint64_t>(b);
  switch (op) {
    case Opcode::kVAdd:
      return a + b;
    case Opcode::kVSub:
      return a - b;
    case Opcode::kVMul:
      return a * b;
    case Opcode::kVFma:
      return std::fma(a, b, c);
    case Opcode::kVFnma:
      return std::fma(-a, b, c);
    case Opcode::kVDiv:
      return a / b;
    case Opcode::kVSqrt:
      return std::sqrt(a);
    case Opcode::kVCmpEq:
      return a == b ? 1.0 : 0.0;
    case Opcode::kVCmpLt:
      return a < b ? 1.0 : 0.0;
    case Opcode::kVCmpLe:
      return a <= b ? 1.0 : 0.0;
    case Opcode::kVRoundF32:
      return static_cast<float>(a);
    case Opcode::kVAnd:
      return std::bit_cast<double>(x & y);
    case Opcode::kVOr:
      return std::bit_cast<double>(x | y);
    case Opcode::kVXor:
      return std::bit_cast<double>(x ^ y);
    case Opcode::kVAddInt:
      return std::bit_cast<double>(x + y);
    case Opcode::kVShl:
      return std::bit_cast<double>(x << (imm & 63));
    case Opcode::kVShr:
      return std::bit_cast<double>(x >> (imm & 63));
    case Opcode::kVExtract:
    case Opcode::kVShuffle:
      return a;
    default:
      return std::nullopt;
  }
}

std::uint64_t hash_of(const Operation& operation) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  std::uint64_t hash = static_cast<std::uint64_t>(operation.op) << 8 | operation.reg;
  const auto mix = [&](std::uint64_t word) {
    hash = (hash ^ word) * kGoldenRatio;
    hash ^= hash >> 32;
  };
  mix(operation.imm);
  for (const Var operand : operation.operands) mix(operand);
  return hash;
}

}  // namespace

Var Block::constant(double value) {
  return constant_bits(std::bit_cast<std::uint64_t>(value));
}

Var Block::constant_bits(std::uint64_t bits) {
  return intern({.kind = Operation::Kind::kConstant, .imm = static_cast<std::int64_t>(bits)});
}

Var Block::input(Reg reg) {
  return reg == kZero ? constant(0) : intern({.kind = Operation::Kind::kInput, .reg = reg});
}

Var Block::load(Opcode op, Element type, Reg base, std::int64_t offset) {
  return intern({.kind = Operation::Kind::kLoad, .op = op, .type = type, .reg = base, .imm = offset});
}

void Block::store(Opcode op, Element type, Var value, Reg base, std::int64_t offset) {
  intern({Operation::Kind::kStore, op, type, base, {kNoVar, value, kNoVar}, offset});
}

Var Block::op(Opcode op, Var a, Var b, Var c, std::int64_t imm) {
  const auto value = [&](Var var) { return var == kNoVar ? std::optional(0.0) : known(var); };
  if (const auto x = value(a), y = value(b), z = value(c); x && y && z) {
    if (const auto result = fold(op, *x, *y, *z, imm)) return constant(*result);
  }
  if (const Var simpler = shortcut(op, a, b, c); simpler != kNoVar) return simpler;
  if (commutes(op) && b < a) std::swap(a, b);
  return intern({.op = op, .operands = {a, b, c}, .imm = imm});
}

/// Identities that hold for every value, infinities and NaN too, but for the sign of a zero.
Var Block::shortcut(Opcode op, Var a, Var b, Var c) {
  if (commutes(op) && known(a)) std::swap(a, b);
  switch (op) {
    case Opcode::kVAdd:
    case Opcode::kVSub:
      return known(b) == 0.0 ? a : kNoVar;
    case Opcode::kVMul:
    case Opcode::kVDiv:
      return known(b) == 1.0 ? a : kNoVar;
    case Opcode::kVFma:
      if (known(b) == 1.0) return this->op(Opcode::kVAdd, a, c);
      return known(c) == 0.0 ? this->op(Opcode::kVMul, a, b) : kNoVar;
    case Opcode::kVSelEq:
    case Opcode::kVSelLt:
      if (const auto test = known(a)) return (op == Opcode::kVSelEq ? *test == 0 : *test < 0) ? b : c;
      return b == c ? b : kNoVar;
    default:
      return kNoVar;
  }
}

void Block::assign(Reg reg, Var value) {
  std::erase_if(assignments_, [&](const auto& earlier) { return earlier.first == reg; });
  if (operations_[value].kind == Operation::Kind::kInput) {
    if (operations_[value].reg == reg) return;
    // The source register may be assigned too, so its value gets a life of its own.
    value = op(Opcode::kVOr, value, constant(0));
  }
  assignments_.emplace_back(reg, value);
}

std::optional<double> Block::known(Var var) const {
  if (operations_[var].kind != Operation::Kind::kConstant) return std::nullopt;
  return std::bit_cast<double>(operations_[var].imm);
}

Var& Block::bucket_of(const Operation& operation) {
  for (std::uint64_t probe = hash_of(operation);; ++probe) {
    Var& bucket = buckets_[probe & (buckets_.size() - 1)];
    if (bucket == kNoVar || operations_[bucket] == operation) return bucket;
  }
}

Var Block::intern(const Operation& operation) {
  if (2 * operations_.size() >= buckets_.size()) {
    buckets_.assign(std::max<std::size_t>(256, 4 * buckets_.size()), kNoVar);
    for (Var var = 0; var < operations_.size(); ++var) bucket_of(operations_[var]) = var;
  }
  Var& bucket = bucket_of(operation);
  if (bucket == kNoVar) {
    bucket = static_cast<Var>(operations_.size());
    operations_.push_back(operation);
  }
  return bucket;
}

}  // namespace swsim
