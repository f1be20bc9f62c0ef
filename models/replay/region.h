// A region is a noted loop that does not touch main memory. Its time and its integer results follow from its
// code, the integers that it reads and the timing state on entry, so one run of it stands for all others that
// agree in those. A region of less than a whole core group must also hit in the instruction cache.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "models/replay/recording.h"
#include "models/replay/round_book.h"

namespace swsim::cores {

class Region {
 public:
  enum class Scope : std::uint8_t { kCpe, kRow, kColumn, kGroup };

  explicit Region(Scope scope) : scope_(scope) {}

  Scope scope() const { return scope_; }
  /// False once it is clear that looking it up costs more than running it.
  bool pays() const;
  Bytes bytes() const { return bytes_; }
  std::uint64_t inputs() const { return inputs_; }

  /// If a recording fits the team, which stands at `loop` with timing `entry` from `base`, takes it past the
  /// region. Appends to `entry`, but leaves it as it was on a miss.
  bool replay(const Team& team, const Op* loop, Cycles base, Team::Timing& entry);
  /// A recording with a first turn that differs from the team's run in its timing on entry alone, or null.
  const Recording* find_alike(const Team& team) const;
  /// Keeps a recording that began with `entry` and `scalars`, and depended on the registers in `inputs`.
  void add(Team::Timing entry, const std::vector<Scalars>& scalars, std::uint64_t inputs,
           Recording recording);
  /// A run could not be replayed or recorded.
  void miss() { ++misses_; }
  void note_extrapolation() { extrapolates_ = true; }
  void forget();

 private:
  void append_inputs(const Team& team, Team::Timing& key) const;

  Scope scope_;
  std::uint64_t inputs_ = 0;  ///< every register whose entry value has mattered in any run
  std::unordered_map<Team::Timing, std::vector<Recording>, Team::Hash> recordings_;
  Bytes bytes_ = 0;
  std::int64_t hits_ = 0;
  std::int64_t misses_ = 0;
  std::int64_t most_instructions_ = 0;
  bool extrapolates_ = false;
};

/// The regions of a launch, by their code.
class RegionLibrary {
 public:
  /// Sets Job::stops_at for the job's regions: those loops that fit a cache of `icache` bytes.
  void start(Job& job, Bytes icache);
  /// Null if no region starts at `loop`.
  Region* find(const Op* loop);
  /// Stops looking up a region that does not pay, and keeps memory within bounds.
  void review(const Op* loop);
  /// The region at `loop` had iterations left out.
  void note_extrapolation(const Op* loop);
  RoundBook& rounds_of(const Op* loop) { return rounds_.try_emplace(loop, loop).first->second; }

 private:
  Job* job_ = nullptr;
  std::unordered_map<std::string, Region> regions_;
  std::vector<Region*> at_;  ///< by op
  std::unordered_map<const Op*, RoundBook> rounds_;
  std::int64_t reviews_ = 0;
};

/// Whether the loop holds a request, a poll, an atomic, or an access that is marked as one to main memory.
bool touches_main_memory(const Op* loop);
/// Whether it calls other code or reads the clock or the FIFOs' state, so that it must run in full.
bool is_opaque(const Op* loop);

}  // namespace swsim::cores
