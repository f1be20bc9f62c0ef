// What a stretch of code reads and writes, noted while it runs, so that `fast` mode knows when it may be
// replayed and what a replay must leave behind.
//
// Each integer register has an origin: the register to whose entry value the code has only added known
// amounts, or r0. A value that decides anything pins its origin. One that only serves as the address of
// vectors does not, so a replay may find the same work on another buffer.
#pragma once

#include <numeric>
#include <vector>

#include "models/cpe/decode.h"
#include "models/cpe/integer_unit.h"
#include "models/cpe/ldm.h"

namespace swsim::cores {

using Integers = std::array<std::int64_t, kDecodedRegisters>;

/// The LDM addresses at which one instruction's accesses began, less the entry value of `origin`.
struct Reach {
  Bytes lowest = INT64_MAX;
  Bytes highest = INT64_MIN;
  Reg origin = kZero;

  bool empty() const { return lowest > highest; }
};

/// Four bytes of LDM that hold an integer or half of one.
struct Word {
  std::int32_t address = 0;
  std::uint32_t value = 0;
};

class Footprint {
 public:
  explicit Footprint(Bytes ldm) : marks_(ldm / kWordBytes + 1) {}

  /// Starts afresh. `reaches` has an entry for each instruction from `first` on, and may be shared.
  void begin(const Integers& integers, const Op* first, Reach* reaches) {
    for (const Word& word : words_read) mark(word.address) = 0;
    for (const Word& word : words_written) mark(word.address) = 0;
    words_read.clear();
    words_written.clear();
    pinned = outputs = 0;
    entry = integers;
    std::iota(origins.begin(), origins.end(), 0);
    alignments.fill(0);
    first_ = first;
    reaches_ = reaches;
  }

  void pin(Reg reg) { pinned |= bit(origins[reg]); }

  void write(Reg reg, Reg origin = kZero) {
    outputs |= bit(reg);
    origins[reg] = origin;
  }

  /// The origin of a + b.
  Reg add(Reg a, Reg b) {
    if (((pinned | bit(kZero)) & bit(origins[a])) != 0) return origins[b];
    pin(b);
    return origins[a];
  }

  void touch(const Op& op, Bytes address) {
    Reach& reach = reaches_[&op - first_];
    if (reach.origin != origins[op.a]) [[unlikely]] {
      if (reach.empty()) {
        reach.origin = origins[op.a];
      } else {
        pinned |= bit(reach.origin) | bit(origins[op.a]);
      }
    }
    alignments[reach.origin] |= kIsBase | op.misaligned;
    const Bytes offset = wrapping_subtract(address, entry[reach.origin]);
    reach.lowest = std::min(reach.lowest, offset);
    reach.highest = std::max(reach.highest, offset);
  }

  void load(const Op& op, const Ldm& ldm, Bytes address) {
    pin(op.a);
    for (auto word = static_cast<std::int32_t>(address); word < address + op.size; word += kWordBytes) {
      if (mark(word) != 0) continue;
      mark(word) = kRead;
      words_read.push_back({word, ldm.read<std::uint32_t>(word)});
    }
  }

  void store(const Op& op, Bytes address) {
    pin(op.a);
    for (auto word = static_cast<std::int32_t>(address); word < address + op.size; word += kWordBytes) {
      if (mark(word) != kWritten) words_written.push_back({word, 0});
      mark(word) = kWritten;
    }
  }

  static constexpr std::uint16_t kIsBase = 0x100;

  Integers entry{};
  std::uint64_t pinned = 0;   ///< a bit for each register whose entry value matters
  std::uint64_t outputs = 0;  ///< and for each one that was written
  std::array<Reg, kDecodedRegisters> origins{};
  /// For each origin of an address: kIsBase, and the low bits that a move to another buffer must keep.
  std::array<std::uint16_t, kDecodedRegisters> alignments{};
  std::vector<Word> words_read;     ///< before they were written
  std::vector<Word> words_written;  ///< without their values

 private:
  static constexpr int kWordBytes = sizeof(Word::value);
  static constexpr std::uint8_t kRead = 1;
  static constexpr std::uint8_t kWritten = 2;

  static std::uint64_t bit(Reg reg) { return std::uint64_t{1} << reg; }
  std::uint8_t& mark(std::int32_t address) const {
    return reinterpret_cast<std::uint8_t*>(marks_.data())[address / kWordBytes];
  }

  Pages marks_;
  const Op* first_ = nullptr;
  Reach* reaches_ = nullptr;
};

}  // namespace swsim::cores
