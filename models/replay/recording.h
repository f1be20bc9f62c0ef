#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/replay/team.h"

namespace swsim::cores {

/// One run of a region by a team.
struct Recording {
  /// A register's lane 0 ends as the entry value of `origin` plus `offset`, or else unknown.
  struct Output {
    std::int64_t offset = 0;
    Reg reg = kZero;
    Reg origin = kZero;
    bool known = true;
  };
  /// A register that addresses came from. It may hold another value if the bits in `alignment` are the same.
  struct Base {
    Reg reg = kZero;
    std::uint8_t alignment = 0;
    std::uint8_t low_bits = 0;
    Bytes end = 0;  ///< of the highest byte that this CPE accessed, counted from it
  };
  /// What it needed and did on one CPE.
  struct Effect {
    Effect(const Footprint& footprint, const Core& core);

    std::uint64_t overwritten = 0;  ///< registers that are unknown, but for what follows
    std::vector<Output> outputs;
    std::vector<LaneValue> lanes_written;
    std::vector<LaneValue> lanes_read;
    std::vector<Base> bases;
    std::vector<Word> words_read;
    std::vector<Word> words_written;
    std::vector<CodeLines> lines;
  };
  /// LDM that some CPE may have accessed, counted from the entry value of `origin`.
  struct Range {
    Reg origin = kZero;
    Bytes begin = 0;
    Bytes end = 0;
    bool written = false;
    bool integers = false;
  };

  /// Where the team stood after the region's first iteration. One that comes there too takes the same course
  /// from then on, however it began.
  struct FirstTurn {
    Team::Timing timing;
    Cycles cycles = 0;          ///< from there to the exit
    std::vector<Count> counts;  ///< likewise
  };

  /// Whether the team would read the same integers, and neither fault, meet a reply nor miss other lines.
  bool fits(const Team& team) const;
  /// The same but for the timing, where the team has all the code in its caches.
  bool fits_warm(const Team& team) const;
  /// Takes the team, which stands at `loop` with its time counted from `base`, past the region.
  void replay(const Team& team, const Op* loop, Cycles base) const;
  Bytes bytes() const;

  std::vector<Effect> effects;
  std::vector<Count> counts;
  std::vector<Range> ranges;
  bool skipped_stores = false;  ///< in iterations that it left out
  /// It filled the caches. Its key then holds what they had on entry.
  bool missed = false;
  std::vector<std::pair<std::int64_t, Cycles>> shared_fills;  ///< a line, and when it arrived
  Cycles cycles = 0;                                          ///< from the base time on entry to that on exit
  Team::Timing exit;
  std::optional<FirstTurn> first_turn;  ///< unless it missed a line after that
  std::int64_t instructions = 0;        ///< of the whole team
};

}  // namespace swsim::cores
