#include "sim/athread/backend/builder.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace swsim::slave_cc {
namespace {

bool commutes(Opcode op) {
  using enum Opcode;
  return op == addl || op == addw || op == and_ || op == bis || op == xor_ || op == cmpeq || op == mull ||
         op == mulw;
}

}  // namespace

void RoutineBuilder::append(Operation operation) {
  std::vector<Operation>& operations = routine_.blocks[block_].operations;
  auto at = operations.end();
  while (!operation.ends_block() && at != operations.begin() && at[-1].ends_block()) --at;
  operation.line = line_;
  operations.insert(at, std::move(operation));
}

Vreg RoutineBuilder::shared(Operation operation, bool wide) {
  const auto [found, is_new] =
      computed_.try_emplace({block_, operation.kind, operation.op, operation.a, operation.b, operation.c,
                             operation.imm, operation.slot, operation.text});
  if (is_new) {
    found->second = operation.d = routine_.new_register(wide);
    if (operation.is_constant()) constants_[operation.d] = operation;
    append(std::move(operation));
  }
  return found->second;
}

Vreg RoutineBuilder::compute(Opcode op, Vreg a, Vreg b, Vreg c) {
  const InstructionInfo& info = instruction_info(op);
  if (commutes(op) && known(a)) std::swap(a, b);
  if (const auto literal = known(b); literal && info.has('B') && fits_literal(*literal))
    return shared({.op = op, .a = a, .c = c, .imm = *literal}, info.role == Role::kVector);
  return shared({.op = op, .a = a, .b = b, .c = c}, info.role == Role::kVector);
}

Vreg RoutineBuilder::numbered(Opcode op, Vreg a, Vreg b, std::int64_t number) {
  return shared({.op = op, .a = a, .b = b, .imm = number}, instruction_info(op).role == Role::kVector);
}

void RoutineBuilder::copy(Vreg to, Vreg from, bool wide) {
  if (from == kZeroRegister && !wide) return append({.kind = Operation::Kind::kConstant, .d = to});
  const auto constant = constants_.find(from);
  Operation operation =
      constant == constants_.end() ? Operation{.kind = Operation::Kind::kCopy, .a = from} : constant->second;
  operation.d = to;
  append(std::move(operation));
}

Vreg RoutineBuilder::copy_of(Vreg from, bool wide) {
  const Vreg to = routine_.new_register(wide);
  copy(to, from);
  return to;
}

Vreg RoutineBuilder::before_loop(const std::function<Vreg()>& build) {
  const int block = block_;
  if (routine_.blocks[block].before_loop != kNone) block_ = routine_.blocks[block].before_loop;
  const Vreg result = build();
  block_ = block;
  return result;
}

Vreg RoutineBuilder::shared_constant(Operation operation, bool wide) {
  return before_loop([&] { return shared(std::move(operation), wide); });
}

Vreg RoutineBuilder::constant(std::int64_t bits) {
  return bits == 0 ? kZeroRegister
                   : shared_constant({.kind = Operation::Kind::kConstant, .imm = bits}, false);
}

Vreg RoutineBuilder::splat_constant(std::int64_t bits) {
  return bits == 0 ? kZeroRegister : shared_constant({.kind = Operation::Kind::kSplat, .imm = bits}, true);
}

Vreg RoutineBuilder::own_address(const std::string& symbol) {
  return shared_constant({.kind = Operation::Kind::kOwnAddress, .text = symbol}, false);
}

Vreg RoutineBuilder::slot_address(int slot, std::int64_t offset) {
  return shared_constant({.op = Opcode::ldi, .a = kStackPointer, .imm = offset, .slot = slot}, false);
}

Vreg RoutineBuilder::memory_address(const std::string& symbol, bool hoist) {
  for (int block = block_; block != kNone; block = routine_.blocks[block].dominator) {
    if (const auto found = addresses_.find({block, symbol}); found != addresses_.end()) return found->second;
  }
  const int block = block_;
  while (hoist && routine_.blocks[block_].before_loop != kNone) block_ = routine_.blocks[block_].before_loop;
  const Vreg address = addresses_[{block_, symbol}] = routine_.new_register(false);
  append({.op = Opcode::ldl, .d = address, .text = symbol, .relocation = "literal", .object = &routine_});
  block_ = block;
  return address;
}

std::optional<std::int64_t> RoutineBuilder::known(Vreg reg) const {
  if (reg == kZeroRegister) return 0;
  const auto found = constants_.find(reg);
  if (found == constants_.end() || found->second.kind != Operation::Kind::kConstant) return std::nullopt;
  return found->second.imm;
}

Vreg RoutineBuilder::add(Vreg value, std::int64_t addend) {
  if (addend == 0) return value;
  if (fits_offset(addend)) return numbered(Opcode::ldi, value, kNoRegister, addend);
  if (addend % 65536 == 0 && fits_offset(addend >> 16))
    return numbered(Opcode::ldih, value, kNoRegister, addend >> 16);
  return compute_with(Opcode::addl, value, addend);
}

Vreg RoutineBuilder::multiply(Vreg value, std::int64_t factor) {
  using enum Opcode;
  if (factor == 0) return kZeroRegister;
  const int shift = std::countr_zero(static_cast<std::uint64_t>(factor));
  const std::int64_t odd = factor >> shift;
  if (odd == -1) {
    value = compute(subl, kZeroRegister, value);
  } else if (odd == 3 || odd == 5 || odd == 7 || odd == 9) {
    value = compute(odd == 3 ? s4subl : odd == 5 ? s4addl : odd == 7 ? s8subl : s8addl, value, value);
  } else if (odd != 1) {
    return compute_with(mull, value, factor);
  }
  return shift == 0 ? value : compute_with(sll, value, shift);
}

Vreg RoutineBuilder::add_scaled(Vreg base, Vreg index, std::int64_t scale) {
  if (scale == 4 || scale == 8) return compute(scale == 4 ? Opcode::s4addl : Opcode::s8addl, index, base);
  return compute(Opcode::addl, base, multiply(index, scale));
}

Vreg RoutineBuilder::mask(Vreg value, std::int64_t bits) {
  if (bits == -1) return value;
  if (fits_literal(~bits)) return compute_with(Opcode::andnot, value, ~bits);
  int kept = 0;
  for (int byte = 0; byte < kWordBytes; ++byte) {
    const int part = static_cast<int>(bits >> 8 * byte & 0xFF);
    if (part != 0 && part != 0xFF) return compute_with(Opcode::and_, value, bits);
    kept |= (part & 1) << byte;
  }
  return compute_with(Opcode::zapnot, value, kept);
}

Vreg RoutineBuilder::canonical(Vreg value, int bits) {
  if (bits == 64) return value;
  if (bits == 32) return compute(Opcode::sextw, value);
  return mask(value, static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1));
}

Vreg RoutineBuilder::zero_extended(Vreg value, int bits) {
  if (bits != 32) return value;
  if (const auto number = known(value)) return constant(*number & UINT32_MAX);
  return mask(value, UINT32_MAX);
}

Vreg RoutineBuilder::sign_extended(Vreg value, int bits) {
  using enum Opcode;
  if (bits == 32 || bits == 64) return value;
  if (const auto number = known(value)) return constant(*number << (64 - bits) >> (64 - bits));
  if (bits == 1) return compute(subl, kZeroRegister, value);
  if (bits == 8 || bits == 16) return compute(bits == 8 ? sextb : sexth, value);
  return compute_with(sra, compute_with(sll, value, 64 - bits), 64 - bits);
}

}  // namespace swsim::slave_cc
