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

  explicit Shadow(Bytes ldm) : blocks_(ldm / kBlockBytes + 1), summaries_(blocks_.size() / 64 + 1) {}

  void clear() {
    std::ranges::fill(summaries_, Summary{});
    fresh_ = false;
  }

  /// For one aligned access, which never spans two blocks.
  void forget_access(Bytes address, int size) { forget_bits(block(address), bits(address, size)); }
  void learn_access(Bytes address, int size) {
    // Part of a word does not make the rest of it known.
    if (size >= kWordBytes || knows_access(address, size)) learn_bits(block(address), bits(address, size));
  }
  bool knows_access(Bytes address, int size) const {
    return (unknown_in(block(address)) & bits(address, size)) == 0;
  }

  void forget(Bytes begin, Bytes end) {
    const auto forget_part = [&](std::size_t block, std::uint64_t bits) { forget_bits(block, bits); };
    const std::size_t first_whole = block(begin + kBlockBytes - 1);
    const std::size_t last = block(end);
    if (begin >= end || first_whole >= last) return each_block(begin, end, forget_part);
    each_block(begin, first_whole * kBlockBytes, forget_part);
    each_group(first_whole, last - 1,
               [&](std::size_t group, std::uint64_t blocks) { summaries_[group].lose(blocks); });
    each_block(last * kBlockBytes, end, forget_part);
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
                     [&](std::size_t block, std::uint64_t bits) { given |= blocks_[block].given & bits; });
    return given != 0;
  }

  /// Stores that did not run may have reached any word that is still zero from the start.
  void forget_fresh() { fresh_ = true; }
  /// Calls `visit` with the address of each known word that the program put below `end`.
  template <class Visit>
  void each_given(Bytes end, Visit visit) const {
    each_mixed_block(0, end, [&](std::size_t block, std::uint64_t bits) {
      for (bits &= blocks_[block].given; bits != 0; bits &= bits - 1)
        visit(static_cast<Bytes>(block) * kBlockBytes + std::countr_zero(bits) * kWordBytes);
    });
  }

 private:
  static constexpr Bytes kBlockBytes = 64 * kWordBytes;

  /// A bit for each of 64 words. One that is in neither set is still zero.
  struct Block {
    std::uint64_t unknown = 0;
    std::uint64_t given = 0;
  };
  /// A bit for each of 64 blocks. Most are all zero or all unknown, and need not be in the host's cache.
  struct Summary {
    std::uint64_t mixed = 0;  ///< only these have a valid Block
    std::uint64_t lost = 0;

    void lose(std::uint64_t blocks) {
      mixed &= ~blocks;
      lost |= blocks;
    }
  };

  static std::uint64_t bit_of(std::size_t block) { return std::uint64_t{1} << block % 64; }
  bool is_mixed(std::size_t block) const { return (summaries_[block / 64].mixed & bit_of(block)) != 0; }
  bool is_lost(std::size_t block) const { return (summaries_[block / 64].lost & bit_of(block)) != 0; }
  Block read(std::size_t block) const {
    return is_mixed(block) ? blocks_[block] : Block{.unknown = is_lost(block) ? UINT64_MAX : 0};
  }
  void write(std::size_t block, Block words) {
    Summary& summary = summaries_[block / 64];
    if (words.unknown == UINT64_MAX) return summary.lose(bit_of(block));
    summary.mixed |= bit_of(block);
    summary.lost &= ~bit_of(block);
    blocks_[block] = words;
  }
  void forget_bits(std::size_t block, std::uint64_t bits) {
    if (is_lost(block)) return;
    const Block words = read(block);
    write(block, {words.unknown | bits, words.given & ~bits});
  }
  void learn_bits(std::size_t block, std::uint64_t bits) {
    const Block words = read(block);
    if ((words.given & bits) != bits) write(block, {words.unknown & ~bits, words.given | bits});
  }
  std::uint64_t unknown_in(std::size_t block) const {
    return fresh_ ? ~read(block).given : read(block).unknown;
  }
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
      for (blocks &= summaries_[group].mixed; blocks != 0; blocks &= blocks - 1) {
        const std::uint64_t start = (group * 64 + std::countr_zero(blocks)) * kBlockBytes;
        each_block(std::max(begin, start), std::min<std::uint64_t>(end, start + kBlockBytes), visit);
      }
    });
  }

  std::vector<Block> blocks_;
  std::vector<Summary> summaries_;
  bool fresh_ = false;  ///< what is not given is unknown too
};

}  // namespace swsim::cores
