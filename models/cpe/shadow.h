// Which words of an LDM a timing run has computed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "models/trace/pages.h"

namespace swsim::cores {

/// A word starts as a known zero. Ranges are [begin, end) in bytes, and stand for every word that they touch.
class Shadow {
 public:
  static constexpr int kWordBytes = 4;

  explicit Shadow(Bytes ldm) : pages_((ldm / kBlockBytes + 1) * sizeof(Block)) {}

  void clear(Bytes end) {
    std::fill_n(blocks(), ceil_div(end, kBlockBytes), Block{});
    fresh_ = 0;
  }

  /// For one aligned access, which never spans two blocks.
  void forget_access(Bytes address, int size) { block(address).unknown |= bits(address, size); }
  void learn_access(Bytes address, int size) {
    // Part of a word does not make the rest of it known.
    if (size >= kWordBytes) block(address).unknown &= ~bits(address, size);
    if (size >= kWordBytes || knows_access(address, size)) block(address).given |= bits(address, size);
  }
  bool knows_access(Bytes address, int size) const {
    return (unknown_in(block(address)) & bits(address, size)) == 0;
  }

  void forget(Bytes begin, Bytes end) {
    each_block(begin, end, [](Block& block, std::uint64_t bits) { block.unknown |= bits; });
  }
  void learn(Bytes begin, Bytes end) {
    each_block(begin, end, [](Block& block, std::uint64_t bits) {
      block.unknown &= ~bits;
      block.given |= bits;
    });
  }
  bool knows(Bytes begin, Bytes end) const {
    std::uint64_t unknown = 0;
    each_block(begin, end,
               [&](const Block& block, std::uint64_t bits) { unknown |= unknown_in(block) & bits; });
    return unknown == 0;
  }
  /// Whether any word holds a known value that the program put there.
  bool holds_given(Bytes begin, Bytes end) const {
    std::uint64_t given = 0;
    each_block(begin, end,
               [&](const Block& block, std::uint64_t bits) { given |= block.given & ~block.unknown & bits; });
    return given != 0;
  }

  /// Stores that did not run may have reached any word that is still zero from the start.
  void forget_fresh() { fresh_ = UINT64_MAX; }
  /// Calls `visit` with the address of each known word that the program put below `end`.
  template <class Visit>
  void each_given(Bytes end, Visit visit) const {
    for (Bytes first = 0; first < end; first += kBlockBytes) {
      for (std::uint64_t rest = block(first).given & ~block(first).unknown; rest != 0; rest &= rest - 1)
        visit(first + std::countr_zero(rest) * kWordBytes);
    }
  }

 private:
  static constexpr Bytes kBlockBytes = 64 * kWordBytes;
  struct Block {
    std::uint64_t unknown = 0;
    std::uint64_t given = 0;
  };

  std::uint64_t unknown_in(const Block& block) const { return block.unknown | (fresh_ & ~block.given); }
  Block* blocks() const { return reinterpret_cast<Block*>(pages_.data()); }
  Block& block(std::uint64_t address) const { return blocks()[address / kBlockBytes]; }
  static std::uint64_t bits(std::uint64_t address, unsigned size) {
    return ((std::uint64_t{1} << (size + kWordBytes - 1) / kWordBytes) - 1) << (address / kWordBytes % 64);
  }

  template <class Visit>
  void each_block(std::uint64_t begin, std::uint64_t end, Visit visit) const {
    if (begin >= end) return;
    Block* const last = &block(end - 1);
    std::uint64_t mask = UINT64_MAX << (begin / kWordBytes % 64);
    for (Block* at = &block(begin); at != last; ++at, mask = UINT64_MAX) visit(*at, mask);
    visit(*last, mask & UINT64_MAX >> (63 - (end - 1) / kWordBytes % 64));
  }

  Pages pages_;
  std::uint64_t fresh_ = 0;
};

}  // namespace swsim::cores
