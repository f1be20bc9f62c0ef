// How loads and stores move values between memory and a register's lanes.
#pragma once

#include <bit>
#include <cstring>

#include "models/base/half.h"
#include "models/cpe/decode.h"
#include "models/isa/meaning.h"

namespace swsim::cores {

/// The bytes that an access really moves, and where they lie among all those of its vector.
struct Piece {
  Address address = 0;
  int bytes = 0;
  int position = 0;
};

inline Piece piece_of(const Op& op, Address address) {
  const int beyond = static_cast<int>(address & (op.size - 1));
  if (op.lanes == Lanes::kLow) return {address, op.size - beyond, 0};
  if (op.lanes == Lanes::kHigh) return {address - beyond, beyond, op.size - beyond};
  return {address, op.size, 0};
}

template <class T>
T read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline std::int64_t read_element(Stored stored, const std::byte* from) {
  if (bytes_of(stored) == 8) [[likely]]
    return read_as<std::int64_t>(from);
  // clang-format off
  switch (stored) {
    case Stored::kU8: return read_as<std::uint8_t>(from);
    case Stored::kU16: return read_as<std::uint16_t>(from);
    case Stored::kI32: return read_as<std::int32_t>(from);
    case Stored::kSingle: return std::bit_cast<std::int64_t>(double{read_as<float>(from)});
    case Stored::kHalf: return std::bit_cast<std::int64_t>(double{f16_value(read_as<std::uint16_t>(from))});
    default: return std::bit_cast<std::int64_t>(double{bf16_value(read_as<std::uint16_t>(from))});
  }
  // clang-format on
}

/// The low bytes come first on every supported host.
inline void write_element(Stored stored, std::int64_t lane, std::byte* to) {
  const auto write = [to](auto value) { std::memcpy(to, &value, sizeof value); };
  // clang-format off
  switch (stored) {
    case Stored::kU8: return write(static_cast<std::uint8_t>(lane));
    case Stored::kU16: return write(static_cast<std::uint16_t>(lane));
    case Stored::kI32: return write(static_cast<std::int32_t>(lane));
    case Stored::kSingle: return write(static_cast<float>(std::bit_cast<double>(lane)));
    case Stored::kHalf: return write(f16_bits(static_cast<float>(std::bit_cast<double>(lane))));
    case Stored::kBrain: return write(bf16_bits(static_cast<float>(std::bit_cast<double>(lane))));
    default: return write(lane);
  }
  // clang-format on
}

/// Of `op.size` bytes, as if they were aligned.
inline void load_lanes(const Op& op, const std::byte* from, std::int64_t* to, int lanes) {
  if (op.lanes == Lanes::kOne) {
    to[0] = read_element(op.stored, from);
  } else if (op.lanes == Lanes::kEvery) {
    std::uint64_t value = read_element(op.stored, from);
    if (op.stored == Stored::kI32) value = (value & UINT32_MAX) | value << 32;
    if (lanes == 4)
      return void(*reinterpret_cast<isa::FourLanes*>(to) =
                      isa::FourLanes{} + static_cast<std::int64_t>(value));
    for (int i = 0; i < lanes; ++i) to[i] = static_cast<std::int64_t>(value);
  } else if (op.stored == Stored::kSingle) {
    for (int i = 0; i < lanes; ++i) to[i] = read_element(Stored::kSingle, from + 4 * i);
  } else if (is_half(op.stored)) [[unlikely]] {
    for (int i = 0; i < lanes; ++i) to[i] = read_element(op.stored, from + 2 * i);
  } else {
    isa::copy_lanes(to, from, lanes);
  }
}

inline void store_lanes(const Op& op, const std::int64_t* from, std::byte* to, int lanes) {
  if (op.lanes == Lanes::kOne) {
    write_element(op.stored, from[0], to);
  } else if (op.stored == Stored::kSingle) {
    for (int i = 0; i < lanes; ++i) write_element(Stored::kSingle, from[i], to + 4 * i);
  } else if (is_half(op.stored)) [[unlikely]] {
    for (int i = 0; i < lanes; ++i) write_element(op.stored, from[i], to + 2 * i);
  } else {
    isa::copy_lanes(to, from, lanes);
  }
}

/// Any load. `from` has the piece's bytes; the rest of a vector is zero.
inline void load_piece(const Op& op, const Piece& piece, const std::byte* from, std::int64_t* to, int lanes) {
  std::array<std::byte, kMaxLanes * 8> whole{};
  std::memcpy(whole.data() + piece.position, from, piece.bytes);
  load_lanes(op, whole.data(), to, lanes);
}

inline void store_piece(const Op& op, const Piece& piece, const std::int64_t* from, std::byte* to,
                        int lanes) {
  std::array<std::byte, kMaxLanes * 8> whole{};
  store_lanes(op, from, whole.data(), lanes);
  std::memcpy(to, whole.data() + piece.position, piece.bytes);
}

}  // namespace swsim::cores
