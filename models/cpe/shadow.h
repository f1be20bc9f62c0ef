// Which words of an LDM a timing run has computed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "models/base/units.h"

namespace swsim::cores {

/// A word starts as a known zero. Ranges are [begin, end) in bytes, and stand for every word that they touch.
class Shadow {
 public:
  static constexpr int kWordBytes = 4;

  explicit Shadow(Bytes ldm)
      : unknown_(ldm / kBlockBytes + 1),
        given_(unknown_.size()),
        mixed_(unknown_.size() / 64 + 1, UINT64_MAX) {}

  void clear(Bytes end) {
    std::fill_n(unknown_.begin(), ceil_div(end, kBlockBytes), 0);
    each_mixed_block(0, end, [&](std::size_t block, std::uint64_t) { given_[block] = 0; });
    std::fill_n(mixed_.begin(), ceil_div(end, 64 * kBlockBytes), UINT64_MAX);
    fresh_ = false;
  }

  /// For one aligned access, which never spans two blocks.
  void forget_access(Bytes address, int size) {
    if (is_mixed(block(address))) forget_bits(block(address), bits(address, size));
  }
  void learn_access(Bytes address, int size) {
    // Part of a word does not make the rest of it known.
    if (size >= kWordBytes || knows_access(address, size)) learn_bits(block(address), bits(address, size));
  }
  bool knows_access(Bytes address, int size) const {
    return (unknown_in(block(address)) & bits(address, size)) == 0;
  }

  void forget(Bytes begin, Bytes end) {
    each_mixed_block(begin, end, [&](std::size_t block, std::uint64_t bits) { forget_bits(block, bits); });
  }
  void learn(Bytes begin, Bytes end) {
    each_block(begin, end, [&](std::size_t block, std::uint64_t bits) { learn_bits(block, bits); });
  }
  bool knows(Bytes begin, Bytes end) const {
    std::uint64_t unknown = 0;
    each_block(begin, end,
               [&](std::size_t block, std::uint64_t bits) { unknown |= unknown_in(block) & bits; });
    return unknown == 0;
  }
  /// Whether any word holds a known value that the program put there.
  bool holds_given(Bytes begin, Bytes end) const {
    std::uint64_t given = 0;
    each_mixed_block(begin, end,
                     [&](std::size_t block, std::uint64_t bits) { given |= given_in(block) & bits; });
    return given != 0;
  }

  /// Stores that did not run may have reached any word that is still zero from the start.
  void forget_fresh() { fresh_ = true; }
  /// Calls `visit` with the address of each known word that the program put below `end`.
  template <class Visit>
  void each_given(Bytes end, Visit visit) const {
    each_mixed_block(0, end, [&](std::size_t block, std::uint64_t bits) {
      for (bits &= given_in(block); bits != 0; bits &= bits - 1)
        visit(static_cast<Bytes>(block) * kBlockBytes + std::countr_zero(bits) * kWordBytes);
    });
  }

 private:
  /// The words that share one element of each list.
  static constexpr Bytes kBlockBytes = 64 * kWordBytes;

  bool is_mixed(std::size_t block) const { return (mixed_[block / 64] >> block % 64 & 1) != 0; }
  void forget_bits(std::size_t block, std::uint64_t bits) {
    if ((unknown_[block] |= bits) != UINT64_MAX) return;
    given_[block] = 0;
    mixed_[block / 64] &= ~(std::uint64_t{1} << block % 64);
  }
  void learn_bits(std::size_t block, std::uint64_t bits) {
    unknown_[block] &= ~bits;
    given_[block] |= bits;
    mixed_[block / 64] |= std::uint64_t{1} << block % 64;
  }
  std::uint64_t unknown_in(std::size_t block) const {
    return fresh_ ? unknown_[block] | ~given_[block] : unknown_[block];
  }
  std::uint64_t given_in(std::size_t block) const { return given_[block] & ~unknown_[block]; }
  static std::size_t block(std::uint64_t address) { return address / kBlockBytes; }
  static std::uint64_t bits(std::uint64_t address, unsigned size) {
    return ((std::uint64_t{1} << (size + kWordBytes - 1) / kWordBytes) - 1) << (address / kWordBytes % 64);
  }

  /// Calls `visit` with each group of 64 that holds some of the numbers from `first` to `last`, and a bit for
  /// each of those.
  template <class Visit>
  static void each_group(std::uint64_t first, std::uint64_t last, Visit visit) {
    std::uint64_t mask = UINT64_MAX << first % 64;
    for (std::size_t group = first / 64; group != last / 64; ++group, mask = UINT64_MAX) visit(group, mask);
    visit(last / 64, mask & UINT64_MAX >> (63 - last % 64));
  }
  template <class Visit>
  static void each_block(std::uint64_t begin, std::uint64_t end, Visit visit) {
    if (begin < end) each_group(begin / kWordBytes, (end - 1) / kWordBytes, visit);
  }
  template <class Visit>
  void each_mixed_block(std::uint64_t begin, std::uint64_t end, Visit visit) const {
    if (begin >= end) return;
    each_group(block(begin), block(end - 1), [&](std::size_t group, std::uint64_t blocks) {
      for (blocks &= mixed_[group]; blocks != 0; blocks &= blocks - 1) {
        const std::uint64_t start = (group * 64 + std::countr_zero(blocks)) * kBlockBytes;
        each_block(std::max(begin, start), std::min<std::uint64_t>(end, start + kBlockBytes), visit);
      }
    });
  }

  std::vector<std::uint64_t> unknown_;
  std::vector<std::uint64_t> given_;
  /// A bit for each block that may have a known word. Most have none, and need not be in the host's cache.
  std::vector<std::uint64_t> mixed_;
  bool fresh_ = false;  ///< what is not given is unknown too
};

}  // namespace swsim::cores
