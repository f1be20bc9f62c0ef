#include "sim/codegen/block.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace swsim {
namespace {

bool commutes(Opcode op) {
  switch (op) {
    case Opcode::vaddd:
    case Opcode::vmuld:
    case Opcode::vmad:
    case Opcode::vnmad:
    case Opcode::vfcmpeq:
    case Opcode::vandw:
    case Opcode::vbisw:
    case Opcode::vxorw:
    case Opcode::vaddl:
      return true;
    default:
      return false;
  }
}

struct AccessForms {
  Opcode element;
  Opcode whole;
  Opcode low;
  Opcode high;
};

AccessForms loads_of(Element type) {
  using enum Opcode;
  if (type == Element::kF16) return {ldhe, vldh, vldh_ul, vldh_uh};
  if (type == Element::kBF16) return {ldbfe, vldbf, vldbf_ul, vldbf_uh};
  if (type == Element::kF32) return {ldse, vlds, vlds_ul, vlds_uh};
  return {ldde, vldd, vldd_ul, vldd_uh};
}

AccessForms stores_of(Element type) {
  using enum Opcode;
  if (type == Element::kF16) return {fsth, vsth, vsth_ul, vsth_uh};
  if (type == Element::kBF16) return {fstbf, vstbf, vstbf_ul, vstbf_uh};
  if (type == Element::kF32) return {fsts, vsts, vsts_ul, vsts_uh};
  return {fstd, vstd, vstd_ul, vstd_uh};
}

/// FP64 instructions, and those that round the same arithmetic to FP32.
constexpr std::pair<Opcode, Opcode> kSingleForms[] = {
    {Opcode::vaddd, Opcode::vadds}, {Opcode::vsubd, Opcode::vsubs},   {Opcode::vmuld, Opcode::vmuls},
    {Opcode::vdivd, Opcode::vdivs}, {Opcode::vsqrtd, Opcode::vsqrts}, {Opcode::vmad, Opcode::vmas}};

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

Var Block::load(Lanes lanes, Element type, Reg base, std::int64_t offset) {
  const AccessForms forms = loads_of(type);
  const auto part = [&](Opcode op, std::int64_t at) {
    return intern({.kind = Operation::Kind::kLoad, .op = op, .reg = base, .imm = at});
  };
  Var value = part(lanes == Lanes::kLow     ? forms.low
                   : lanes == Lanes::kWhole ? forms.whole
                                            : forms.element,
                   offset);
  if (lanes == Lanes::kLow)
    value = op(Opcode::vbisw, value, part(forms.high, offset + cpe_->vector_lanes * bytes_of(type)));
  return fits_single(type) ? assume_single(value) : value;
}

void Block::store(Lanes lanes, Element type, Var value, Reg base, std::int64_t offset) {
  const AccessForms forms = stores_of(type);
  const auto part = [&](Opcode op, std::int64_t at) {
    intern({Operation::Kind::kStore, op, base, {kNoVar, value, kNoVar}, at});
  };
  part(lanes == Lanes::kLow ? forms.low : lanes == Lanes::kWhole ? forms.whole : forms.element, offset);
  if (lanes == Lanes::kLow) part(forms.high, offset + cpe_->vector_lanes * bytes_of(type));
}

Var Block::op(Opcode op, Var a, Var b, Var c, std::int64_t imm) {
  const auto is_known = [&](Var var) { return var == kNoVar || known(var); };
  if (is_known(a) && is_known(b) && is_known(c)) {
    const auto bits = [&](Var var) { return var == kNoVar ? 0 : operations_[var].imm; };
    const auto literal = imm != 0 ? std::optional(imm) : std::nullopt;
    if (const auto result = evaluate(op, bits(a), bits(b), bits(c), literal, cpe_->vector_lanes))
      return constant_bits(*result);
  }
  if (const Var simpler = shortcut(op, a, b, c); simpler != kNoVar) return simpler;
  if (commutes(op) && b != kNoVar && b < a) std::swap(a, b);
  return intern({.op = op, .operands = {a, b, c}, .imm = imm});
}

/// Identities that hold for every value: infinities, NaN and both zeros.
Var Block::shortcut(Opcode op, Var a, Var b, Var c) {
  if (b == kNoVar) return kNoVar;
  if (commutes(op) && known(a)) std::swap(a, b);
  const auto is_zero = [&](Var var, bool negative) {
    return known(var) == 0.0 && (operations_[var].imm < 0) == negative;
  };
  switch (op) {
    case Opcode::vaddd:
    case Opcode::vsubd:
      return is_zero(b, op == Opcode::vaddd) ? a : kNoVar;
    case Opcode::vmuld:
    case Opcode::vdivd:
      return known(b) == 1.0 ? a : kNoVar;
    case Opcode::vmad:
      if (known(b) == 1.0) return this->op(Opcode::vaddd, a, c);
      return is_zero(c, true) ? this->op(Opcode::vmuld, a, b) : kNoVar;
    case Opcode::vseleq:
    case Opcode::vsellt:
      if (const auto test = known(a)) return (op == Opcode::vseleq ? *test == 0 : *test < 0) ? b : c;
      return b == c ? b : kNoVar;
    default:
      return kNoVar;
  }
}

Var Block::to_single(Var value) {
  if (is_single(value)) return value;
  const Var rounded = single_form(operations_[value]);
  // Unlike a sum with zero, a difference keeps the sign of a zero.
  return assume_single(rounded != kNoVar ? rounded : op(Opcode::vsubs, value, constant(0)));
}

Var Block::single_form(Operation operation) {
  const auto* form = std::ranges::find(kSingleForms, operation.op, &std::pair<Opcode, Opcode>::first);
  if (form == std::end(kSingleForms)) return kNoVar;
  const auto [a, b, c] = operation.operands;
  if (std::ranges::all_of(operation.operands, [&](Var var) { return var == kNoVar || is_single(var); }))
    return op(form->second, a, b, c);
  if (operation.op != Opcode::vaddd) return kNoVar;
  const Operation product = operations_[is_single(a) ? b : a];
  if (product.op != Opcode::vmuld) return kNoVar;
  return single_form(
      {.op = Opcode::vmad, .operands = {product.operands[0], product.operands[1], is_single(a) ? a : b}});
}

Var Block::assume_single(Var var) {
  singles_[var] = true;
  return var;
}

bool Block::yields_single(const Operation& operation) const {
  if (operation.kind == Operation::Kind::kConstant) {
    const auto value = std::bit_cast<double>(operation.imm);
    return std::isnan(value) || value == static_cast<float>(value);
  }
  // A select or a change of sign passes on one of its later sources.
  const Var b = operation.operands[1];
  const Var c = operation.operands[2];
  return instruction_info(operation.op).unit == ExecutionUnit::kSelect && b != kNoVar && is_single(b) &&
         (c == kNoVar || is_single(c));
}

void Block::assign(Reg reg, Var value) {
  std::erase_if(assignments_, [&](const auto& earlier) { return earlier.first == reg; });
  if (operations_[value].kind == Operation::Kind::kInput) {
    if (operations_[value].reg == reg) return;
    // The source register may be assigned too, so its value gets a life of its own.
    value = op(Opcode::vfmov, value);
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
    singles_.push_back(yields_single(operation));
  }
  return bucket;
}

}  // namespace swsim
