// Where arrays lie in main memory.
#pragma once

#include <cstdint>
#include <vector>

#include "models/config/config.h"
#include "models/trace/program.h"

namespace swsim {

using Address = std::int64_t;

/// The address space is cut into segments. Segment 0 is interleaved over all controllers, and segment
/// 1 + g is private to core group g.
inline constexpr int kSegmentBits = 44;

constexpr Address private_segment(int group) {
  return Address{group + 1} << kSegmentBits;
}

/// A hash of `number` in [0, count).
constexpr std::uint64_t scatter(std::uint64_t number, std::uint64_t count) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t mixed = number * kGoldenRatio;
  return ((mixed ^ mixed >> 32) * kGoldenRatio >> 32) * count >> 32;
}

/// The address of each array's first byte; none is 0. Arrays follow each other in their segment, on pages
/// of their own. Under `memory.placement: private`, an array without a home belongs to core group 0.
/// Throws InputError for a home that the chip lacks or an array that no segment holds.
std::vector<Address> lay_out(const Config& config, const std::vector<Array>& arrays);

}  // namespace swsim
