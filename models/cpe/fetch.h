// The instruction caches: each CPE's own, and the one that its core group shares. Both are direct-mapped, and
// lines are numbered from the start of the kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/config/config.h"

namespace swsim::cores {

class InstructionCache {
 public:
  InstructionCache(Bytes size, Bytes line) : line_(line), sets_(size / line) {}

  /// For a kernel of so many bytes. A warm cache holds as much of its end as it can.
  void reset(Bytes code, bool warm);
  bool holds(std::int64_t line) const { return (resident_[line >> 6] >> (line & 63) & 1) != 0; }
  /// A bit for each of the 64 lines from 64 x `word` on.
  std::uint64_t resident(std::int64_t word) const { return resident_[word]; }
  void fill(std::int64_t line);
  /// The same for some of 64 lines, if it holds it all.
  void fill(std::int64_t word, std::uint64_t lines) { resident_[word] |= lines; }
  /// Whether no line of the kernel ever evicts another.
  bool holds_it_all() const { return lines_ <= sets_; }

 private:
  Bytes line_;
  std::int64_t sets_;
  std::int64_t lines_ = 0;
  std::vector<std::uint64_t> resident_;
};

class SharedInstructionCache {
 public:
  explicit SharedInstructionCache(const FetchConfig& config)
      : config_(config), tags_(config.shared, config.line) {}

  void reset(Bytes code, bool warm);
  /// Whether the answer to a fetch may depend on which other CPEs have fetched before it.
  bool depends_on_order(std::int64_t line) const { return !tags_.holds(line) || !tags_.holds_it_all(); }

  struct Answer {
    Cycles time = 0;  ///< at which the CPE has the line
    bool missed = false;
  };
  /// A CPE that asks for a line which is on its way waits for that same fill.
  Answer fetch(std::int64_t line, Cycles time);

  bool holds_it_all() const { return tags_.holds_it_all(); }
  /// When a line arrives or arrived; nothing if it is absent.
  std::optional<Cycles> arrival(std::int64_t line) const {
    return tags_.holds(line) ? std::optional(arrivals_[line]) : std::nullopt;
  }
  /// When the line that arrives at `arrival` was first asked for.
  Cycles asked(Cycles arrival) const { return arrival - config_.memory_latency; }
  void fill(std::int64_t line, Cycles arrival) {
    tags_.fill(line);
    arrivals_[line] = arrival;
  }

 private:
  FetchConfig config_;
  InstructionCache tags_;
  std::vector<Cycles> arrivals_;  ///< by line
};

}  // namespace swsim::cores
