#include "models/chip/statistics.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "models/base/error.h"

namespace swsim::cores {
namespace {

Cycles& share(Breakdown& breakdown, Cause cause) {
  return breakdown[static_cast<int>(cause)];
}

void require(bool holds, const std::string& invariant) {
  if (!holds) throw SimulationFault("an end-of-run invariant broke: " + invariant);
}

/// Rounds the largest remainders up, so that the means still add up.
Breakdown mean_of(const Breakdown& sums, int cpes) {
  Breakdown mean{};
  Breakdown remainders{};
  for (std::size_t cause = 0; cause < sums.size(); ++cause) {
    mean[cause] = sums[cause] / cpes;
    remainders[cause] = sums[cause] % cpes;
  }
  for (Cycles missing = std::accumulate(remainders.begin(), remainders.end(), Cycles{0}) / cpes; missing > 0;
       --missing) {
    const auto largest = std::max_element(remainders.begin(), remainders.end());
    ++mean[largest - remainders.begin()];
    *largest = 0;
  }
  return mean;
}

/// Iterations that were left out cost the memory system as much for each requested byte as the others.
std::int64_t with_skipped(std::int64_t counted, Bytes requested, Bytes skipped) {
  if (skipped == 0) return counted;
  return counted + std::llround(static_cast<double>(counted) * static_cast<double>(skipped) /
                                static_cast<double>(requested));
}

Bytes requested_bytes(const Counters& counters) {
  return counters[Counters::kBytesRead] + counters[Counters::kBytesWritten];
}

void add_to(Breakdown& sums, const Breakdown& part) {
  for (std::size_t cause = 0; cause < sums.size(); ++cause) sums[cause] += part[cause];
}

/// Instructions are counted from the code and its jumps, and cycles by the pipeline, so each checks the
/// other.
void check_core(const Core& core, const Counters& counts, const Breakdown& breakdown, Cycles ended) {
  const Cycles active = counts[Counters::kActive];
  if (*std::min_element(breakdown.begin(), breakdown.end()) < 0 || core.elapsed() > ended)
    require(false, fmt::format("the cycles of {} do not add up to the total", core.name()));
  if (std::max(counts[Counters::kOnP0], counts[Counters::kOnP1]) > active ||
      counts[Counters::kInstructions] < active)
    require(false,
            fmt::format("the instructions of {} do not fit the cycles in which it issued", core.name()));
}

}  // namespace

Breakdown breakdown_of(const Counters& counters, Cycles cycles) {
  Breakdown breakdown{};
  share(breakdown, Cause::kCompute) = counters[Counters::kCompute];
  share(breakdown, Cause::kOverhead) =
      counters[Counters::kActive] - counters[Counters::kCompute] + counters[Counters::kLibrary];
  share(breakdown, Cause::kBus) = counters[Counters::kBusStall];
  share(breakdown, Cause::kBarrier) = counters[Counters::kBarrierStall];
  share(breakdown, Cause::kDma) = counters[Counters::kDmaStall];
  share(breakdown, Cause::kMemory) = counters[Counters::kMemoryStall];
  share(breakdown, Cause::kFetch) = counters[Counters::kFetchStall];
  share(breakdown, Cause::kDependency) =
      cycles - std::accumulate(breakdown.begin(), breakdown.end(), Cycles{0});
  return breakdown;
}

LaunchResult summarise_cpes(const Config& config, std::span<const Core* const> cpes, const LaunchTimes& times,
                            const Skipped& skipped, const MemoryStatistics& memory) {
  LaunchResult result{.cycles = times.joined - times.called + skipped.cycles};
  result.compute_cycles = skipped.compute;
  result.compute_cycles.resize(config.cpes());
  Breakdown sums = breakdown_of(skipped.counters, skipped.busy_cycles);
  // Scaling rounds each counter by itself.
  share(sums, Cause::kDependency) = std::max<Cycles>(share(sums, Cause::kDependency), 0);
  Counters counters;
  for (std::size_t number = 0; number < cpes.size(); ++number) {
    const Core& cpe = *cpes[number];
    const Counters counts = cpe.counts();
    const Breakdown own = breakdown_of(counts, std::max<Cycles>(cpe.elapsed() - times.started, 0));
    // A supervised spawn may have been cut short, in the middle of an instruction.
    if (cpe.job().supervisor == nullptr) check_core(cpe, counts, own, times.ended);
    add_to(sums, own);
    result.ldm_peak_bytes = std::max(result.ldm_peak_bytes, cpe.ldm().touched());
    counters.add(counts);
    result.compute_cycles[number] += counts[Counters::kCompute];
  }
  share(sums, Cause::kLaunch) = (times.started - times.called + times.joined - times.ended) * config.cpes();
  const Cycles idle = result.cycles * config.cpes() - std::accumulate(sums.begin(), sums.end(), Cycles{0});
  Cycles& rest = idle >= 0 ? share(sums, Cause::kIdle) : *std::max_element(sums.begin(), sums.end());
  rest += idle;
  result.breakdown = mean_of(sums, config.cpes());

  result.statistics.cores = counters;
  result.statistics.cores.add(skipped.counters);
  result.instructions = result.statistics.cores[Counters::kInstructions];
  result.dram_read_bytes = with_skipped(memory.dram_read_bytes, counters[Counters::kBytesRead],
                                        skipped.counters[Counters::kBytesRead]);
  result.dram_write_bytes = with_skipped(memory.dram_write_bytes, counters[Counters::kBytesWritten],
                                         skipped.counters[Counters::kBytesWritten]);
  result.statistics.memory = memory.counts;
  for (std::int64_t& value : result.statistics.memory.values) {
    value = with_skipped(value, requested_bytes(counters), requested_bytes(skipped.counters));
  }
  return result;
}

LaunchResult summarise_mpe(const Config& config, Cycles cycles, const MemoryStatistics& memory) {
  LaunchResult result{.cycles = cycles,
                      .dram_read_bytes = memory.dram_read_bytes,
                      .dram_write_bytes = memory.dram_write_bytes,
                      .compute_cycles = std::vector<Cycles>(config.cpes())};
  share(result.breakdown, Cause::kMpe) = cycles;
  result.statistics.memory = memory.counts;
  return result;
}

void check_invariants(const Config& config, const LaunchResult& result, const MemoryStatistics& memory) {
  require(
      memory.dma_requested_bytes == memory.dma_delivered_bytes,
      fmt::format("DMA delivered {} of {} bytes", memory.dma_delivered_bytes, memory.dma_requested_bytes));
  const double seconds = static_cast<double>(result.cycles) / config.clock;
  require(memory.replaced || static_cast<double>(result.dram_read_bytes + result.dram_write_bytes) <=
                                 seconds * config.peak_dram_bytes_per_second(),
          "the launch is faster than the memory roofline");
}

}  // namespace swsim::cores
