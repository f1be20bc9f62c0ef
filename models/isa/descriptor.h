// The DMA descriptor: the first lanes of a register. The layout is that of the vendor's dma.h.
#pragma once

#include <array>
#include <cstdint>

#include "models/base/units.h"

namespace swsim {

struct DmaDescriptor {
  enum Direction : std::uint8_t { kPut, kGet };
  enum Mode : std::uint8_t { kOneCpe, kBroadcast };  ///< the chip has three more, which nobody has described
  /// The third lane holds the mask's rows from 8 on, and only a mesh with so many has it.
  using Image = std::array<std::int64_t, 3>;

  static constexpr int kBlockShift = 32;      ///< in lane 0, above the size
  static constexpr int kDirectionShift = 56;  ///< in lane 0
  static constexpr int kModeShift = 60;       ///< in lane 0
  static constexpr int kMaskShift = 24;       ///< in lane 1, above the reply word's address
  static constexpr int kGapShift = 32;        ///< in lane 1
  static constexpr int kRowsInMask = 8;
  static constexpr Bytes kLargestGap = UINT32_MAX;

  int direction = kGet;
  int mode = kOneCpe;
  Bytes size = 0;          ///< in all; the LDM side is packed
  Bytes block = 0;         ///< contiguous bytes in memory
  Bytes gap = 0;           ///< skipped after each block; with 0 the block does not matter
  Bytes reply = 0;         ///< the LDM address of the 32-bit word that completion adds 1 to
  std::uint64_t rows = 0;  ///< of a broadcast

  Image image() const {
    const auto bits = [](auto field, int shift) { return static_cast<std::uint64_t>(field) << shift; };
    return {static_cast<std::int64_t>(bits(size, 0) | bits(block, kBlockShift) |
                                      bits(direction, kDirectionShift) | bits(mode, kModeShift)),
            static_cast<std::int64_t>(bits(reply, 0) | bits(rows & 0xFF, kMaskShift) | bits(gap, kGapShift)),
            static_cast<std::int64_t>(rows >> kRowsInMask)};
  }

  /// With more than 64 KiB of LDM, the size, the block and the reply's address grow into the bits above them.
  /// Otherwise those bits are ignored: real programs leave them uninitialised.
  static DmaDescriptor of(const std::int64_t* lanes, Bytes ldm, int mesh_rows) {
    const bool wide = ldm > 64 << 10;
    const auto field = [&](int lane, int shift, int bits) {
      return static_cast<std::uint64_t>(lanes[lane]) >> shift & ((std::uint64_t{1} << bits) - 1);
    };
    const std::uint64_t more_rows = mesh_rows > kRowsInMask ? field(2, 0, 32) : 0;
    return {.direction = static_cast<int>(field(0, kDirectionShift, 4)),
            .mode = static_cast<int>(field(0, kModeShift, 4)),
            .size = static_cast<Bytes>(field(0, 0, wide ? 32 : 24)),
            .block = static_cast<Bytes>(field(0, kBlockShift, wide ? 24 : 20)),
            .gap = static_cast<Bytes>(field(1, kGapShift, 32)),
            .reply = static_cast<Bytes>(field(1, 0, wide ? 24 : 16)),
            .rows = field(1, kMaskShift, kRowsInMask) | more_rows << kRowsInMask};
  }
};

}  // namespace swsim
