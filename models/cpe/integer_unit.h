// What the scalar instructions compute. Integers have 64 bits and wrap round.
#pragma once

#include <cstddef>
#include <cstring>

#include "models/isa/instruction.h"

namespace swsim::cores {

inline std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

inline std::int64_t wrapping_subtract(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
}

inline std::int64_t compute_integer(Opcode op, std::int64_t a, std::int64_t b, std::int64_t c) {
  const auto bits = static_cast<std::uint64_t>(a);
  // clang-format off
  switch (op) {
    case Opcode::kSub: return wrapping_subtract(a, b);
    case Opcode::kMul: return static_cast<std::int64_t>(bits * static_cast<std::uint64_t>(b));
    case Opcode::kAnd: return a & b;
    case Opcode::kOr: return a | b;
    case Opcode::kXor: return a ^ b;
    case Opcode::kShl: return static_cast<std::int64_t>(bits << (b & 63));
    case Opcode::kShr: return a >> (b & 63);
    case Opcode::kSlt: return a < b ? 1 : 0;
    case Opcode::kSeq: return a == b ? 1 : 0;
    case Opcode::kSel: return a != 0 ? b : c;
    default: return wrapping_add(a, b);
  }
  // clang-format on
}

inline bool is_taken(Opcode branch, std::int64_t condition) {
  // clang-format off
  switch (branch) {
    case Opcode::kBranchZero: return condition == 0;
    case Opcode::kBranchNotZero: return condition != 0;
    case Opcode::kBranchNegative: return condition < 0;
    case Opcode::kBranchNotNegative: return condition >= 0;
    default: return true;
  }
  // clang-format on
}

inline std::int64_t read_integer(Element type, const std::byte* from) {
  if (type == Element::kI64) {
    std::int64_t value = 0;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  std::int32_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return value;
}

}  // namespace swsim::cores
