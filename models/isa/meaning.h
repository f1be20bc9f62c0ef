// The table's meanings as functions. A register is an array of 64-bit lanes.
#pragma once

#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "models/isa/instruction_set.h"

namespace swsim::isa {

constexpr std::uint64_t u(std::int64_t value) {
  return static_cast<std::uint64_t>(value);
}

/// The low 32 bits, sign-extended.
constexpr std::int64_t word(std::uint64_t value) {
  return static_cast<std::int32_t>(value);
}

constexpr std::uint64_t low(std::uint64_t lane) {
  return lane & UINT32_MAX;
}

constexpr std::uint64_t high(std::uint64_t lane) {
  return lane >> 32;
}

constexpr std::uint64_t words(std::uint64_t first, std::uint64_t second) {
  return low(first) | second << 32;
}

constexpr std::uint64_t byte_mask(std::int64_t bits) {
  std::uint64_t mask = 0;
  for (int byte = 0; byte < 8; ++byte) mask |= (u(bits) >> byte & 1) * 0xFF << 8 * byte;
  return mask;
}

inline std::uint64_t high_product(std::int64_t a, std::int64_t b) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(u(a)) * u(b) >> 64);
}

/// After one exact operation on FP32 values, rounding through FP64 gives what rounding once would.
inline double single(double value) {
  return static_cast<float>(value);
}

/// An FMA is the exception: FP64 may round it onto the midpoint of two FP32 values.
inline double single_fma(double x, double y, double z) {
  constexpr std::uint64_t kDropped = (1 << 29) - 1;
  const double sum = std::fma(x, y, z);
  const bool doubtful = (std::bit_cast<std::uint64_t>(sum) & kDropped) == (kDropped + 1) / 2 ||
                        (sum != 0 && std::fabs(sum) < FLT_MIN);
  if (!doubtful || single(x) != x || single(y) != y || single(z) != z) return single(sum);
  return std::fma(static_cast<float>(x), static_cast<float>(y), static_cast<float>(z));
}

/// Saturates, and takes NaN to 0, so that every host gives the same answer.
inline std::int64_t to_integer(double value, std::int64_t rounding) {
  if (std::isnan(value)) return 0;
  if (rounding == kDown) value = std::floor(value);
  if (rounding == kToNearest) value = std::nearbyint(value);
  if (rounding == kUp) value = std::ceil(value);
  return value <= -0x1p63 ? INT64_MIN : value >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(value);
}

/// The 64 bits of a vector from bit `first` on, with zeros beyond both its ends.
inline std::uint64_t bits_from(const std::int64_t* vector, int lanes, std::int64_t first) {
  const auto lane = [&](std::int64_t index) { return index >= 0 && index < lanes ? u(vector[index]) : 0; };
  const std::int64_t shift = first & 63;
  return lane(first >> 6) >> shift | (shift == 0 ? 0 : lane((first >> 6) + 1) << (64 - shift));
}

/// A shuffle has two bits for each of four lanes, and as many as it takes for other lengths.
constexpr std::uint64_t picked_lane(std::int64_t selector, int lane, int lanes) {
  return u(selector) >> lane * std::countr_zero(static_cast<unsigned>(lanes)) & (lanes - 1);
}

/// The sources of an instruction. A literal's register is the zero register.
struct Sources {
  const std::int64_t* a;
  const std::int64_t* b;
  const std::int64_t* c;
  std::int64_t imm;
};

template <class T>
constexpr std::int64_t to_lane(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::int64_t>(value);
  } else {
    return static_cast<std::int64_t>(value);
  }
}

/// Lane `i` of an operation's result, or whether a branch is taken.
template <Opcode kOp>
std::int64_t meaning(const Sources& sources, int i, int lanes);

#define SWSIM_MEANING_Scalar(name, operands, expression)                                                 \
  template <>                                                                                            \
  inline std::int64_t meaning<Opcode::name>(const Sources& sources, int i, [[maybe_unused]] int lanes) { \
    constexpr bool kLiteral = std::string_view(operands).find('B') != std::string_view::npos;            \
    constexpr bool kWords = std::string_view(operands).find('W') != std::string_view::npos;              \
    constexpr bool kSelector = std::string_view(operands).find('C') != std::string_view::npos;           \
    [[maybe_unused]] const std::int64_t *va = sources.a, *vb = sources.b;                                \
    [[maybe_unused]] const std::int64_t a = va[i],                                                       \
                                        b = vb[i] | (kLiteral ? sources.imm                              \
                                                     : kWords ? to_lane(words(sources.imm, sources.imm)) \
                                                              : 0),                                      \
                                        c = sources.c[i],                                                \
                                        n = sources.imm | (kLiteral    ? vb[0]                           \
                                                           : kSelector ? sources.c[0]                    \
                                                                       : 0);                             \
    [[maybe_unused]] const double x = std::bit_cast<double>(a), y = std::bit_cast<double>(b),            \
                                  z = std::bit_cast<double>(c);                                          \
    return to_lane(expression);                                                                          \
  }
#define SWSIM_MEANING_Vector SWSIM_MEANING_Scalar
#define SWSIM_MEANING_Branch SWSIM_MEANING_Scalar
#define SWSIM_MEANING_Access(...)
#define SWSIM_MEANING_Other(...)
#define SWSIM_MEANING(name, operands, unit, form, expression) SWSIM_MEANING_##form(name, operands, expression)
SWSIM_INSTRUCTIONS(SWSIM_MEANING)
#undef SWSIM_MEANING

/// Four lanes as one of the host's vectors. memcpy would write them in halves, and the host then stalls when
/// the next instruction reads them whole.
using FourLanes [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = std::int64_t;

inline void copy_lanes(void* to, const void* from, int lanes) {
  if (lanes == 4) {
    *static_cast<FourLanes*>(to) = *static_cast<const FourLanes*>(from);
  } else {
    std::memcpy(to, from, lanes * sizeof(std::int64_t));
  }
}

/// `kLanes` is `lanes` if that is known when compiling, which lets the host use its own vectors; else 0.
/// `result` may be a source.
template <Opcode kOp, int kLanes>
void compute_lanes(const Sources& sources, int lanes, std::int64_t* result) {
  const int count = kLanes != 0 ? kLanes : lanes;
  std::int64_t values[kLanes != 0 ? kLanes : kMaxLanes];
  for (int i = 0; i < count; ++i) values[i] = meaning<kOp>(sources, i, count);
  copy_lanes(result, values, count);
}

// SWSIM_IF_<wanted form>_<a row's form>(code) keeps the code for the rows of one form.
#define SWSIM_IF_Scalar_Scalar(...) __VA_ARGS__
#define SWSIM_IF_Scalar_Vector(...)
#define SWSIM_IF_Scalar_Branch(...) __VA_ARGS__
#define SWSIM_IF_Scalar_Access(...)
#define SWSIM_IF_Scalar_Other(...)
#define SWSIM_IF_Vector_Scalar(...)
#define SWSIM_IF_Vector_Vector(...) __VA_ARGS__
#define SWSIM_IF_Vector_Branch(...)
#define SWSIM_IF_Vector_Access(...)
#define SWSIM_IF_Vector_Other(...)

/// Lane 0 of a scalar operation's result, or whether a branch is taken.
std::int64_t scalar_result(Opcode op, const Sources& sources);

/// The same for an instruction of one of `kUnits`, if any is named. A single unit's code is short enough to
/// inline.
template <ExecutionUnit... kUnits>
std::int64_t scalar_result_on(Opcode op, const Sources& sources) {
  // clang-format off
  switch (op) {
#define SWSIM_CASE(name, operands, unit, form, expression) \
  SWSIM_IF_Scalar_##form(case Opcode::name: \
    if constexpr ((sizeof...(kUnits) == 0) || ((kUnits == ExecutionUnit::unit) || ...)) return meaning<Opcode::name>(sources, 0, 1); \
    break;)
    SWSIM_INSTRUCTIONS(SWSIM_CASE)
#undef SWSIM_CASE
    default: break;
  }
  // clang-format on
  __builtin_unreachable();
}

/// Of any vector operation. `result` may be a source.
void vector_result(Opcode op, const Sources& sources, int lanes, std::int64_t* result);

}  // namespace swsim::isa
