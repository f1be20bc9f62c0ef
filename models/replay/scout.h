// Takes a CPE through one round ahead of the timing: it computes the integers, fills the footprint, and tells
// which way the CPE went. See Op::in_rounds.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "models/cpe/core.h"

namespace swsim::cores {

/// One way through a round.
struct Path {
  int number = 0;
  std::array<std::int64_t, 2> puts{};  ///< on each bus
  std::array<std::int64_t, 2> gets{};
  std::vector<CodeLines> lines;
};

class Scout {
 public:
  explicit Scout(const Op* loop);

  /// The core stands before a round, and afterwards behind it. Returns null, and leaves it somewhere between,
  /// if the round needs the interpreter: it would fault, meet a transfer or go on for very long.
  const Path* run(Core& core, Footprint& footprint);
  /// Those whose lane 0 it may compute.
  const std::vector<Reg>& integers() const { return integers_; }

 private:
  /// An integer instruction; or all loads of vectors from one base, or all writes of vectors, between two.
  struct Step {
    enum class Kind : std::uint8_t { kInteger, kLoads, kWrites };
    Kind kind = Kind::kInteger;
    const Op* op = nullptr;
    Bytes begin = 0;  ///< from the base
    Bytes end = 0;
    std::uint64_t written = 0;  ///< a bit for each register
  };
  /// Straight code, up to and with a branch.
  struct Stretch {
    explicit Stretch(const Op* start);

    const Op* first;
    const Op* branch;
    std::vector<Step> steps;
    bool only_counts = false;  ///< it is a counted block, whose one integer is its counter
  };
  /// The ways that CPEs have gone form a tree. A leaf has a path instead of a stretch.
  struct Fork {
    const Stretch* stretch = nullptr;
    const Fork* parent = nullptr;
    std::array<Fork*, 2> next{};  ///< by whether the branch is taken
    std::optional<Path> path;
  };

  Fork* follow(Fork& fork, bool taken, const Core& core) {
    return fork.next[taken] != nullptr ? fork.next[taken] : grow(fork, taken, core);
  }
  Fork* grow(Fork& fork, bool taken, const Core& core);
  Path path_to(const Fork& last, const Core& core) const;

  std::vector<Reg> integers_;
  std::map<const Op*, Stretch> stretches_;
  std::deque<Fork> forks_;
};

}  // namespace swsim::cores
