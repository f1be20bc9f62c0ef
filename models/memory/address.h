// Where arrays lie in main memory.
#pragma once

#include <cstdint>
#include <vector>

#include "models/config/config.h"
#include "models/trace/program.h"

namespace swsim {

using Address = std::int64_t;

/// The address space is cut into segments. Segment 0 is not main memory, so a CPE tells its LDM by the
/// address alone. Segment 1 is interleaved over all controllers, and segment 2 + g is private to core group
/// g.
inline constexpr int kSegmentBits = 44;
inline constexpr Address kInterleavedSegment = Address{1} << kSegmentBits;

/// An offset from here is the address that the group's controller sees.
constexpr Address private_segment(int group) {
  return Address{group + 2} << kSegmentBits;
}

/// A hash of `number` in [0, count).
constexpr std::uint64_t scatter(std::uint64_t number, std::uint64_t count) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t mixed = number * kGoldenRatio;
  return ((mixed ^ mixed >> 32) * kGoldenRatio >> 32) * count >> 32;
}

/// The address of each array's first byte, at or above kInterleavedSegment. Arrays follow each other in their
/// segment, on pages of their own. Each controller holds its share of the interleaved arrays first, and its
/// group's private ones after them. Under `memory.placement: private`, an array without a home is group 0's.
/// Throws InputError for a home that the chip lacks or an array that no segment holds.
std::vector<Address> lay_out(const Config& config, const std::vector<Array>& arrays);

}  // namespace swsim
