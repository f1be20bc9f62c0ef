// The one register file, and what a timing run knows of it.
#pragma once

#include <array>
#include <bit>
#include <boost/align/aligned_allocator.hpp>
#include <cstdint>
#include <vector>

#include "models/cpe/decode.h"

namespace swsim::cores {

inline std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

inline std::int64_t wrapping_subtract(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
}

inline std::int64_t wrapping_multiply(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b));
}

/// The lanes of a register that a timing run has not computed, a bit for each; and above those, the mark of
/// the op that they came from.
using Doubt = std::uint32_t;
inline constexpr Doubt kAllLanes = 0xFFFF;
inline constexpr int kMarkShift = 16;
static_assert(kMaxLanes <= kMarkShift);

inline Doubt doubt_from(const Op& op, Doubt lanes = kAllLanes) {
  return Doubt{op.mark} << kMarkShift | lanes;
}

class Registers {
 public:
  explicit Registers(int vector_lanes)
      : shift_(std::countr_zero<unsigned>(register_lanes(vector_lanes))),
        values_(kDecodedRegisters << shift_) {}

  /// Makes every register a known zero.
  void clear() {
    std::fill(values_.begin(), values_.end(), 0);
    doubts.fill(0);
  }

  int lanes() const { return 1 << shift_; }
  std::int64_t* vector(Reg reg) { return values_.data() + (reg << shift_); }
  const std::int64_t* vector(Reg reg) const { return values_.data() + (reg << shift_); }
  /// Lane 0.
  std::int64_t& operator[](Reg reg) { return *vector(reg); }
  std::int64_t operator[](Reg reg) const { return *vector(reg); }

  bool knows(Reg reg, int lane = 0) const { return (doubts[reg] >> lane & 1) == 0; }
  void set(Reg reg, std::int64_t value) {
    *vector(reg) = value;
    learn(reg);
  }
  /// Lane 0 is known.
  void learn(Reg reg) { doubts[reg] &= ~Doubt{1}; }
  /// Lane 0 is not known, for the reason that `cause` gives.
  void forget(Reg reg, Doubt cause) { doubts[reg] = (cause & ~kAllLanes) | (doubts[reg] & kAllLanes) | 1; }

  std::array<Doubt, kDecodedRegisters> doubts{};

 private:
  int shift_;
  std::vector<std::int64_t, boost::alignment::aligned_allocator<std::int64_t, 64>> values_;
};

}  // namespace swsim::cores
