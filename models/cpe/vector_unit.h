// What the vector instructions compute. `kLanes` is the vector length if it is known when compiling, which
// lets the compiler use the host's vector instructions, and otherwise 0.
#pragma once

#include <bit>
#include <cmath>
#include <cstring>

#include "models/cpe/decode.h"

namespace swsim::cores {

/// Saturates, and takes NaN to 0, so that every host gives the same answer.
template <class Integer>
Integer truncated(double value) {
  constexpr auto kLowest = std::numeric_limits<Integer>::min();
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(kLowest)) return kLowest;
  if (value >= -static_cast<double>(kLowest)) return std::numeric_limits<Integer>::max();
  return static_cast<Integer>(value);
}

template <int kLanes>
class VectorUnit {
 public:
  VectorUnit(double* registers, int lanes) : registers_(registers), lanes_(lanes) {}

  double* operator[](Reg reg) const { return registers_ + reg * lanes(); }

  void copy(const double* from, double* to) const { std::memcpy(to, from, lanes() * sizeof(double)); }

  void fma(const Op& op) const {
    const double* a = (*this)[op.a];
    const double* b = (*this)[op.b];
    const double* c = (*this)[op.c];
    set(op.d, [&](int i) { return std::fma(a[i], b[i], c[i]); });
  }

  /// Any instruction on P0. `integers` are the scalar registers.
  void compute(const Op& op, std::int64_t* integers) const {
    using enum Opcode;
    const double* a = (*this)[op.a];
    const double* b = (*this)[op.b];
    const double* c = (*this)[op.c];
    const int imm = static_cast<int>(op.imm);
    // clang-format off
    switch (op.opcode) {
      case kVAdd: return set(op.d, [&](int i) { return a[i] + b[i]; });
      case kVSub: return set(op.d, [&](int i) { return a[i] - b[i]; });
      case kVMul: return set(op.d, [&](int i) { return a[i] * b[i]; });
      case kVFnma: return set(op.d, [&](int i) { return std::fma(-a[i], b[i], c[i]); });
      case kVDiv: return set(op.d, [&](int i) { return a[i] / b[i]; });
      case kVSqrt: return set(op.d, [&](int i) { return std::sqrt(a[i]); });
      case kVCmpEq: return set(op.d, [&](int i) { return a[i] == b[i] ? 1.0 : 0.0; });
      case kVCmpLt: return set(op.d, [&](int i) { return a[i] < b[i] ? 1.0 : 0.0; });
      case kVCmpLe: return set(op.d, [&](int i) { return a[i] <= b[i] ? 1.0 : 0.0; });
      case kVSelEq: return set(op.d, [&](int i) { return choose(a[i] == 0, b[i], c[i]); });
      case kVSelLt: return set(op.d, [&](int i) { return choose(a[i] < 0, b[i], c[i]); });
      case kVRoundF32: return set(op.d, [&](int i) { return double{static_cast<float>(a[i])}; });
      case kVAnd: return set(op.d, [&](int i) { return real(bits(a[i]) & bits(b[i])); });
      case kVOr: return set(op.d, [&](int i) { return real(bits(a[i]) | bits(b[i])); });
      case kVXor: return set(op.d, [&](int i) { return real(bits(a[i]) ^ bits(b[i])); });
      case kVAddInt: return set(op.d, [&](int i) { return real(bits(a[i]) + bits(b[i])); });
      case kVShl: return set(op.d, [&](int i) { return real(bits(a[i]) << imm); });
      case kVShr: return set(op.d, [&](int i) { return real(bits(a[i]) >> imm); });
      case kVInsert: return set(op.d, [&](int i) { return choose(i == imm, b[0], a[i]); });
      case kVExtract: return set(op.d, [&](int) { return a[imm]; });
      case kVShuffle: return set(op.d, [&](int i) { return a[i ^ imm]; });
      case kIntToVec: return set(op.d, [&](int) { return static_cast<double>(integers[op.a]); });
      case kVecToInt: integers[op.d] = truncated<std::int64_t>(a[0]); return;
      default: return fma(op);
    }
    // clang-format on
  }

  /// Loads register d. An access of one element fills every lane.
  void load(const Op& op, const std::byte* from) const {
    switch (op.type) {
      case Element::kF64:
        return load_as<double>(op, from);
      case Element::kF32:
        return load_as<float>(op, from);
      case Element::kI64:
        return load_as<std::int64_t>(op, from);
      case Element::kI32:
        return load_as<std::int32_t>(op, from);
    }
  }

  /// Stores register b. An access of one element takes lane 0.
  void store(const Op& op, std::byte* to) const {
    switch (op.type) {
      case Element::kF64:
        return store_as<double>(op, to);
      case Element::kF32:
        return store_as<float>(op, to);
      case Element::kI64:
        return store_as<std::int64_t>(op, to);
      case Element::kI32:
        return store_as<std::int32_t>(op, to);
    }
  }

 private:
  int lanes() const { return kLanes != 0 ? kLanes : lanes_; }
  static std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }
  static double real(std::uint64_t value) { return std::bit_cast<double>(value); }
  /// Takes both values, so that the choice needs no branch.
  static double choose(bool first, double a, double b) { return first ? a : b; }

  /// Goes through a temporary because d may also be a source.
  template <class Lane>
  void set(Reg d, Lane lane) const {
    double result[kLanes != 0 ? kLanes : kMaxLanes];
    for (int i = 0; i < lanes(); ++i) result[i] = lane(i);
    for (int i = 0; i < lanes(); ++i) (*this)[d][i] = result[i];
  }

  template <class T>
  void load_as(const Op& op, const std::byte* from) const {
    const auto element = [&](int i) {
      T value;
      std::memcpy(&value, from + i * sizeof value, sizeof value);
      return static_cast<double>(value);
    };
    if (op.size == sizeof(T)) return set(op.d, [&](int) { return element(0); });
    set(op.d, element);
  }

  template <class T>
  void store_as(const Op& op, std::byte* to) const {
    T values[kLanes != 0 ? kLanes : kMaxLanes] = {};
    for (int i = 0; i < lanes(); ++i) {
      if constexpr (std::is_integral_v<T>) {
        values[i] = truncated<T>((*this)[op.b][i]);
      } else {
        values[i] = static_cast<T>((*this)[op.b][i]);
      }
    }
    if (op.size == sizeof(T)) {
      std::memcpy(to, values, sizeof(T));
    } else {
      std::memcpy(to, values, lanes() * sizeof(T));
    }
  }

  double* registers_;
  int lanes_;
};

}  // namespace swsim::cores
