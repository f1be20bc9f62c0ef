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
