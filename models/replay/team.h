#pragma once

#include <span>
#include <vector>

#include "models/cpe/core.h"
#include "models/mesh/register_bus.h"

namespace swsim::cores {

/// What a run added to a statistic of one of Team::counts.
struct Count {
  int member = 0;
  int slot = 0;
  std::int64_t amount = 0;
};

void append_counts(int member, const CoreCounts& added, std::vector<Count>& counts);

/// CPEs that are timed together, with every bus that they use: one CPE, a row, a column or a core group.
struct Team {
  /// Everything that decides how long the team's next instructions take, relative to a base time.
  using Timing = std::vector<Cycles>;
  struct Hash {
    std::size_t operator()(const Timing& timing) const;
  };

  std::vector<Core*> cores;
  std::vector<RegisterBus*> buses;

  bool whole_group = false;

  /// Whether its cache misses are its own affair, so that a recording may hold them: it has all the CPEs that
  /// share the second level, and no line evicts another.
  bool owns_its_misses() const {
    return whole_group && cores[0]->cache().holds_it_all() && cores[0]->shared_cache().holds_it_all();
  }
  /// Appends what both levels hold of the code from `loop` to its end.
  void save_caches(const Op* loop, Cycles base, Timing& timing) const;

  bool drained() const;
  /// Of each core, and then of each bus.
  void save_counts(std::vector<CoreCounts>& counts) const;
  CoreCounts& counts(std::size_t member) const {
    return member < cores.size() ? cores[member]->state().counters : buses[member - cores.size()]->counts;
  }
  void add(std::span<const Count> added) const;
  /// When the core that lags most last issued.
  Cycles earliest() const;
  /// Overwrites `timing` and returns its base. The buses must be drained.
  Cycles save(Timing& timing) const;
  void restore(Cycles base, const Timing& timing) const;
};

/// Appends a core's part of a Team::Timing.
void save_core(const Core& cpe, Cycles base, Team::Timing& timing);
/// Takes that back, and advances `timing` past it.
void restore_core(Core& cpe, Cycles base, const Cycles*& timing);

}  // namespace swsim::cores
