// Every statistic is declared once, beside the code that counts it:
//
//     const MemoryStatistic kRowHits("dram.row_hits", "transactions", "Found their row open");
//     ++counts[kRowHits];
//
// Replay, the child process, results and reports take their names, units and descriptions from here.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace swsim {

struct Config;

/// Who keeps the count: a core or a register bus, whose counts replay repeats; or the memory system.
enum class Keeper : std::uint8_t { kCore, kMemory };

inline constexpr int kMostStatistics = 56;  ///< for each keeper

/// A kind of resource. The statistic that names it counts the cycles for which its units are busy, in all.
struct Resource {
  std::string_view name;
  double (*units)(const Config&) = nullptr;  ///< how many the chip has
};

struct StatisticInfo {
  std::string_view name;
  std::string_view unit;
  std::string_view description;
  Resource resource;  ///< without a name for most
  Keeper keeper = Keeper::kCore;
  int slot = 0;  ///< in that keeper's Counts
};

/// Those of this program, by name.
const std::vector<StatisticInfo>& statistics_registry();

/// Returns the slot. Throws std::logic_error for a name that is taken, or past kMostStatistics.
int register_statistic(StatisticInfo info);

/// Define one at namespace scope, from string literals, so that every process of a run has it.
template <Keeper kKeeper>
class Statistic {
 public:
  Statistic(std::string_view name, std::string_view unit, std::string_view description,
            Resource resource = {})
      : slot_(register_statistic({name, unit, description, resource, kKeeper})) {}
  int slot() const { return slot_; }

 private:
  int slot_;
};

template <Keeper kKeeper>
struct Counts {
  std::array<std::int64_t, kMostStatistics> values{};

  std::int64_t& operator[](const Statistic<kKeeper>& statistic) { return values[statistic.slot()]; }
  std::int64_t operator[](const Statistic<kKeeper>& statistic) const { return values[statistic.slot()]; }

  void add(const Counts& other, std::int64_t times = 1) {
    for (int slot = 0; slot < kMostStatistics; ++slot) values[slot] += other.values[slot] * times;
  }
  Counts since(const Counts& earlier) const {
    Counts difference = *this;
    difference.add(earlier, -1);
    return difference;
  }
};

using CoreStatistic = Statistic<Keeper::kCore>;
using CoreCounts = Counts<Keeper::kCore>;
using MemoryStatistic = Statistic<Keeper::kMemory>;
using MemoryCounts = Counts<Keeper::kMemory>;

/// A value for every statistic, summed over the chip.
struct Statistics {
  CoreCounts cores;
  MemoryCounts memory;

  std::int64_t operator[](const StatisticInfo& info) const {
    return (info.keeper == Keeper::kCore ? cores.values : memory.values)[info.slot];
  }
  /// Throws std::out_of_range for a name that is not registered.
  std::int64_t operator[](std::string_view name) const;

  void add(const Statistics& other) {
    cores.add(other.cores);
    memory.add(other.memory);
  }
};

}  // namespace swsim
