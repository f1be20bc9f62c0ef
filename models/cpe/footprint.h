// What a stretch of code reads and writes, noted while it runs, so that `fast` mode knows when it may be
// replayed and what a replay must leave behind.
//
// Each register's lane 0 has an origin: the register to whose entry value the code has only added known
// amounts, or the zero register. A value that decides anything pins its origin. One that only serves as the
// address of vectors does not, so a replay may find the same work on another buffer.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "models/cpe/access.h"
#include "models/cpe/ldm_store.h"
#include "models/cpe/registers.h"

namespace swsim::cores {

/// Lane 0 of each register, or kUnknown.
using Scalars = std::array<std::int64_t, kDecodedRegisters>;
inline constexpr std::int64_t kUnknown = INT64_MIN + 0x5CA1A5;

inline std::int64_t scalar_of(const Registers& registers, Reg reg) {
  return registers.knows(reg) ? registers[reg] : kUnknown;
}

inline Scalars scalars_of(const Registers& registers) {
  Scalars scalars;
  for (Reg reg = 0; reg < kDecodedRegisters; ++reg) scalars[reg] = scalar_of(registers, reg);
  return scalars;
}

/// The LDM that one instruction accessed, less the entry value of `origin`.
struct Reach {
  Bytes begin = INT64_MAX;
  Bytes end = INT64_MIN;
  Reg origin = kZero;

  bool empty() const { return begin > end; }
};

/// Four bytes of LDM that integer loads and stores use.
struct Word {
  std::int32_t address = 0;
  std::uint32_t value = 0;
  bool known = true;

  static Word at(const LdmStore& ldm, std::int32_t address) {
    const bool known = ldm.shadow.knows_access(address, Shadow::kWordBytes);
    return {address, known ? read_as<std::uint32_t>(ldm.at(address)) : 0, known};
  }
  bool operator==(const Word&) const = default;
};

/// A known lane of a register, other than lane 0.
struct LaneValue {
  std::int64_t value = 0;
  Reg reg = kZero;
  std::uint8_t lane = 0;
};

/// Some of 64 lines of code, as InstructionCache::resident has them.
struct CodeLines {
  std::int64_t word = 0;
  std::uint64_t bits = 0;

  static CodeLines of(std::int64_t line) { return {line >> 6, std::uint64_t{1} << (line & 63)}; }
};

inline void add_lines(std::vector<CodeLines>& all, const CodeLines& lines) {
  auto found = std::ranges::find(all, lines.word, &CodeLines::word);
  if (found == all.end()) found = all.insert(found, {lines.word});
  found->bits |= lines.bits;
}

class Footprint {
 public:
  /// What holds at one place in the code; the rest only grows.
  struct Origins : std::array<Reg, kDecodedRegisters> {
    std::uint64_t blank = 0;  ///< a bit for each register that holds an uncomputed vector
  };

  explicit Footprint(Bytes ldm) : marks_(ldm / kWordBytes + 1) {}

  /// Starts afresh. `reaches` has an entry for each op from `first` on, and may be shared.
  void begin(const Registers& registers, const Op* first, Reach* reaches) {
    for (const Word& word : words_read) mark(word.address) = 0;
    for (const Word& word : words_written) mark(word.address) = 0;
    words_read.clear();
    words_written.clear();
    lanes_read.clear();
    lines.clear();
    pinned = outputs = whole_outputs = lane_inputs_ = 0;
    interruptions = misses = 0;
    watches_blocks = true;
    watches_rounds = false;
    entry = scalars_of(registers);
    std::iota(origins.begin(), origins.end(), 0);
    alignments.fill(0);
    origins.blank = 0;
    ends.fill(INT64_MIN);
    first_ = first;
    reaches_ = reaches;
  }

  void pin(Reg reg) { pinned |= bit(origins[reg]); }

  void write(Reg reg, Reg origin = kZero) {
    outputs |= bit(reg);
    origins.blank &= ~bit(reg);
    origins[reg] = origin;
  }

  void write_whole(Reg reg) {
    write(reg);
    whole_outputs |= bit(reg);
  }

  /// The same with an uncomputed vector. Most writes are one of those after another, which changes nothing.
  void write_blank(Reg reg) {
    if ((origins.blank & bit(reg)) != 0) return;
    write_whole(reg);
    origins.blank |= bit(reg);
  }

  /// The code reads the lanes above 0.
  void read_lanes(const Registers& registers, Reg reg) {
    if (((whole_outputs | lane_inputs_ | bit(kZero)) & bit(reg)) != 0) return;
    lane_inputs_ |= bit(reg);
    append_known_lanes(registers, reg, lanes_read);
  }

  static void append_known_lanes(const Registers& registers, Reg reg, std::vector<LaneValue>& lanes) {
    for (int lane = 1; lane < registers.lanes(); ++lane) {
      if (registers.knows(reg, lane))
        lanes.push_back({registers.vector(reg)[lane], reg, static_cast<std::uint8_t>(lane)});
    }
  }

  /// The origin of a + b.
  Reg add(Reg a, Reg b) {
    if (((pinned | bit(kZero)) & bit(origins[a])) != 0) return origins[b];
    pin(b);
    return origins[a];
  }

  void touch(const Op& op, const Piece& piece) {
    alignments[origins[op.a]] |= kIsBase | (op.size - 1);
    if (piece.bytes == 0) return;
    Reach& reach = reaches_[&op - first_];
    if (reach.origin != origins[op.a]) [[unlikely]] {
      if (reach.empty()) {
        reach.origin = origins[op.a];
      } else {
        pinned |= bit(reach.origin) | bit(origins[op.a]);
      }
    }
    alignments[reach.origin] |= kIsBase;
    const Bytes offset = wrapping_subtract(piece.address, entry[reach.origin]);
    reach.begin = std::min(reach.begin, offset);
    reach.end = std::max(reach.end, wrapping_add(offset, piece.bytes));
    ends[reach.origin] = std::max(ends[reach.origin], wrapping_add(offset, piece.bytes));
  }

  void load(const Op& op, const LdmStore& ldm, Bytes address) {
    pin(op.a);
    for (std::int32_t word = first_word(address); word < address + op.size; word += kWordBytes) {
      if (mark(word) != 0) continue;
      mark(word) = kRead;
      words_read.push_back(Word::at(ldm, word));
    }
  }

  void store(const Op& op, const LdmStore& ldm, Bytes address) {
    op.size < kWordBytes ? load(op, ldm, address) : pin(op.a);
    for (std::int32_t word = first_word(address); word < address + op.size; word += kWordBytes) {
      if (mark(word) != kWritten) words_written.push_back({word});
      mark(word) = kWritten;
    }
  }

  static constexpr std::uint16_t kIsBase = 0x100;

  /// The times that the code has met something outside the core: a reply or main memory.
  std::int64_t interruptions = 0;
  std::int64_t misses = 0;  ///< in its instruction cache
  bool watches_blocks = true;
  bool watches_rounds = false;
  const Op* block_end = nullptr;  ///< of the block in which the core last stopped
  Scalars entry{};
  std::uint64_t pinned = 0;         ///< a bit for each register whose entry value matters
  std::uint64_t outputs = 0;        ///< and for each one that was written
  std::uint64_t whole_outputs = 0;  ///< in all its lanes
  Origins origins{};
  /// For each origin of an address: kIsBase, and the low bits that a move to another buffer must keep.
  std::array<std::uint16_t, kDecodedRegisters> alignments{};
  /// And how far from it the accesses reached.
  std::array<Bytes, kDecodedRegisters> ends{};
  std::vector<Word> words_read;     ///< before they were written
  std::vector<Word> words_written;  ///< without their values
  std::vector<LaneValue> lanes_read;
  std::vector<CodeLines> lines;

 private:
  static constexpr int kWordBytes = Shadow::kWordBytes;
  static constexpr std::uint8_t kRead = 1;
  static constexpr std::uint8_t kWritten = 2;

  static std::uint64_t bit(Reg reg) { return std::uint64_t{1} << reg; }
  static std::int32_t first_word(Bytes address) { return static_cast<std::int32_t>(address) & -kWordBytes; }
  std::uint8_t& mark(std::int32_t address) const {
    return reinterpret_cast<std::uint8_t*>(marks_.data())[address / kWordBytes];
  }

  Pages marks_;
  std::uint64_t lane_inputs_ = 0;
  const Op* first_ = nullptr;
  Reach* reaches_ = nullptr;
};

}  // namespace swsim::cores
