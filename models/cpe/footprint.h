// What a stretch of code reads and writes, noted while it runs, so that `fast` mode knows when it may be
// replayed and what a replay must leave behind.
#pragma once

#include <vector>

#include "models/cpe/decode.h"
#include "models/cpe/ldm.h"

namespace swsim::cores {

/// The LDM addresses at which one instruction's accesses began.
struct Reach {
  std::int32_t lowest = INT32_MAX;
  std::int32_t highest = -1;
};

/// Four bytes of LDM that hold an integer or half of one.
struct Word {
  std::int32_t address = 0;
  std::uint32_t value = 0;
};

class Footprint {
 public:
  explicit Footprint(Bytes ldm) : marks_(ldm / sizeof(Word::value) + 1) {}

  /// Starts afresh. `reaches` has an entry for each instruction from `first` on, and may be shared.
  void begin(const Op* first, Reach* reaches) {
    for (const Word& word : words_read) mark(word.address) = 0;
    for (const Word& word : words_written) mark(word.address) = 0;
    words_read.clear();
    words_written.clear();
    inputs = outputs = 0;
    first_ = first;
    reaches_ = reaches;
  }

  void read(Reg reg) { inputs |= (std::uint64_t{1} << reg) & ~outputs; }
  void write(Reg reg) { outputs |= std::uint64_t{1} << reg; }

  void touch(const Op& op, Bytes address) {
    Reach& reach = reaches_[&op - first_];
    reach.lowest = std::min(reach.lowest, static_cast<std::int32_t>(address));
    reach.highest = std::max(reach.highest, static_cast<std::int32_t>(address));
  }

  void load(const Ldm& ldm, Bytes address, Bytes size) {
    for (auto word = static_cast<std::int32_t>(address); word < address + size; word += sizeof(Word::value)) {
      if (mark(word) != 0) continue;
      mark(word) = kRead;
      words_read.push_back({word, ldm.read<std::uint32_t>(word)});
    }
  }

  void store(Bytes address, Bytes size) {
    for (auto word = static_cast<std::int32_t>(address); word < address + size; word += sizeof(Word::value)) {
      if (mark(word) != kWritten) words_written.push_back({word, 0});
      mark(word) = kWritten;
    }
  }

  std::uint64_t inputs = 0;         ///< a bit for each integer register that was read before it was written
  std::uint64_t outputs = 0;        ///< and for each one that was written
  std::vector<Word> words_read;     ///< before they were written
  std::vector<Word> words_written;  ///< without their values

 private:
  static constexpr std::uint8_t kRead = 1;
  static constexpr std::uint8_t kWritten = 2;

  std::uint8_t& mark(std::int32_t address) const {
    return reinterpret_cast<std::uint8_t*>(marks_.data())[address / sizeof(Word::value)];
  }

  Pages marks_;
  const Op* first_ = nullptr;
  Reach* reaches_ = nullptr;
};

}  // namespace swsim::cores
