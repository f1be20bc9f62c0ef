// What a launch has learnt about the rounds of one loop.
#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "models/replay/scout.h"
#include "models/replay/team.h"

namespace swsim::cores {

/// Gives each different list of values a small number.
class Numbering {
 public:
  int number_of(const Team::Timing& values) {
    const auto [entry, is_new] = numbers_.try_emplace(values, static_cast<int>(values_.size()));
    if (is_new) values_.push_back(&entry->first);
    return entry->second;
  }
  const Team::Timing& operator[](int number) const { return *values_[number]; }
  std::size_t size() const { return values_.size(); }

 private:
  std::unordered_map<Team::Timing, int, Team::Hash> numbers_;
  std::vector<const Team::Timing*> values_;
};

struct RoundBook {
  /// How a round ended, for each member of a reduced mesh.
  struct Outcome {
    Cycles cycles = 0;  ///< from the base time before it to that after
    std::vector<int> states;
    std::vector<std::vector<Count>> counts;
    /// Of the lines that the shared cache lacked, from the base time before it.
    std::vector<Cycles> arrivals;
  };

  explicit RoundBook(const Op* loop) : scout(loop) {}

  /// It takes no more, which keeps its memory small and its numbers within kNumberBits.
  bool is_full() const { return std::max({states.size(), misses.size(), outcomes.size()}) > kMostEntries; }

  static constexpr std::size_t kMostEntries = 4096;
  static constexpr int kNumberBits = 20;

  Scout scout;
  Numbering states;  ///< of a CPE with its FIFOs, or of a bus
  Numbering misses;  ///< the lines of a path that a CPE lacks
  std::unordered_map<Team::Timing, Outcome, Team::Hash> outcomes;
};

}  // namespace swsim::cores
