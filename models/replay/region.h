// A region is a counted loop that does not touch main memory. Its time and its integer results follow from
// its code, the integers that it reads and the timing state on entry, so one run of it stands for all others
// that agree in those.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "models/replay/team.h"

namespace swsim::cores {

/// One run of a region by a team.
struct Recording {
  /// A register ends as the entry value of `origin` plus `offset`.
  struct Output {
    std::int64_t offset = 0;
    Reg reg = kZero;
    Reg origin = kZero;
  };

  /// A register that addresses came from. It may hold another value if the bits in `alignment` are the same.
  struct Base {
    Reg reg = kZero;
    std::uint8_t alignment = 0;
    std::uint8_t low_bits = 0;
  };

  /// What it did on one CPE.
  struct Effect {
    Counters counters;
    std::vector<Output> outputs;
    std::vector<Base> bases;
    std::vector<Word> words_read;
    std::vector<Word> words_written;
  };

  /// LDM that some CPE may have accessed, counted from the entry value of `origin`.
  struct Range {
    Reg origin = kZero;
    Bytes begin = 0;
    Bytes end = 0;
    bool written = false;
    bool integers = false;
  };

  std::vector<Effect> effects;
  std::vector<Range> ranges;
  Cycles cycles = 0;  ///< from the base time on entry to that on exit
  Team::Timing exit;
};

class Region {
 public:
  enum class Scope : std::uint8_t { kCpe, kRow, kColumn, kGroup };

  explicit Region(Scope scope) : scope_(scope) {}

  Scope scope() const { return scope_; }
  /// False once it is clear that looking it up costs more than running it.
  bool pays() const;
  Bytes bytes() const { return bytes_; }

  /// If a recording fits the team, which stands at `loop` with timing `entry` from `base`, takes it past the
  /// region. Appends to `entry`, but leaves it as it was on a miss.
  bool replay(const Team& team, const Op* loop, Cycles base, Team::Timing& entry);

  /// Keeps a recording that began with `entry` and `integers`, and depended on the registers in `inputs`.
  void add(Team::Timing entry, const std::vector<Integers>& integers, std::uint64_t inputs,
           Recording recording);
  /// A run could not be replayed or recorded.
  void miss() { ++misses_; }
  void note_extrapolation() { extrapolates_ = true; }
  void forget();

 private:
  struct Hash {
    std::size_t operator()(const Team::Timing& key) const;
  };

  void append_inputs(const Integers& integers, Team::Timing& key) const;

  Scope scope_;
  std::uint64_t inputs_ = 0;  ///< every register whose entry value has mattered in any run
  std::unordered_map<Team::Timing, std::vector<Recording>, Hash> recordings_;
  Bytes bytes_ = 0;
  std::int64_t hits_ = 0;
  std::int64_t misses_ = 0;
  std::int64_t most_instructions_ = 0;
  bool extrapolates_ = false;
};

/// The regions of a run, by their code, so that launches share them.
class RegionLibrary {
 public:
  /// Sets Job::stops_at for the job's regions.
  void start(Job& job);
  /// Null if no region starts at `loop`.
  Region* find(const Op* loop);
  /// Stops looking up a region that does not pay, and keeps memory within bounds.
  void review(const Op* loop);
  /// The region at `loop` had iterations left out.
  void note_extrapolation(const Op* loop);

 private:
  Job* job_ = nullptr;
  std::unordered_map<std::string, Region> regions_;
  std::vector<Region*> at_;  ///< by instruction
  std::int64_t reviews_ = 0;
};

/// Whether the loop holds a DMA instruction or a direct access.
bool touches_main_memory(const Op* loop);

}  // namespace swsim::cores
