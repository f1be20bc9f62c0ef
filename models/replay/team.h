#pragma once

#include <vector>

#include "models/cpe/core.h"
#include "models/mesh/register_bus.h"

namespace swsim::cores {

/// CPEs that are timed together, with every bus that they use: one CPE, a row, a column or a core group.
struct Team {
  /// Everything that decides how long the team's next instructions take, relative to a base time.
  using Timing = std::vector<Cycles>;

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
  /// Overwrites `timing` and returns its base. The buses must be drained.
  Cycles save(Timing& timing) const;
  void restore(Cycles base, const Timing& timing) const;
};

}  // namespace swsim::cores
