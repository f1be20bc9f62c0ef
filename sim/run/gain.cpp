#include "sim/run/gain.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <map>
#include <set>

#include "sim/run/ranges.h"

namespace swsim {
namespace {

/// Adds `sign` times a kernel's cycles to the parts of a gain.
void attribute(Gain& gain, const LaunchResult& kernel, Cycles sign) {
  const auto spent = [&](Cause cause) { return cycles_of(kernel.breakdown, cause); };
  const Cycles launch = spent(Cause::kLaunch);
  const Cycles memory = spent(Cause::kDma) + spent(Cause::kMemory);
  // A CPE that waits for others waits for whatever they do, so that time is shared out in proportion.
  const Cycles waiting = spent(Cause::kBus) + spent(Cause::kBarrier) + spent(Cause::kIdle);
  const Cycles own = kernel.cycles - launch - waiting;
  const double memory_share = own > 0 ? static_cast<double>(memory) / static_cast<double>(own) : 0;
  const Cycles dram = memory + std::llround(memory_share * static_cast<double>(waiting));
  gain.launches += sign * launch;
  gain.dram_traffic += sign * dram;
  gain.instructions += sign * (kernel.cycles - launch - dram);
}

double ratio(Cycles base, Cycles fused) {
  return time_ratio(static_cast<double>(base), static_cast<double>(fused));
}

Cycles without_launch(const RunResult& result) {
  return result.total.cycles - cycles_of(result.total.breakdown, Cause::kLaunch);
}

}  // namespace

Gain split_gain(const RunResult& base, const RunResult& fused) {
  const std::set<std::string> folded(fused.folded.begin(), fused.folded.end());
  Gain gain;
  for (const KernelResult& kernel : base.kernels) {
    const std::vector<std::string>& nodes = kernel.report.nodes;
    if (std::all_of(nodes.begin(), nodes.end(),
                    [&](const std::string& node) { return folded.contains(node); })) {
      gain.folded_normalisation += kernel.simulated.cycles;
    } else {
      attribute(gain, kernel.simulated, 1);
    }
  }
  for (const KernelResult& kernel : fused.kernels) attribute(gain, kernel.simulated, -1);
  return gain;
}

double speedup(const RunResult& base, const RunResult& fused) {
  return ratio(base.total.cycles, fused.total.cycles);
}

double speedup_without_launch(const RunResult& base, const RunResult& fused) {
  return ratio(without_launch(base), without_launch(fused));
}

double speedup_without_launch_recompiled(const RunResult& base, const RunResult& fused) {
  return ratio(base.free_launch_cycles.value(), fused.free_launch_cycles.value());
}

std::vector<FusedGroup> fused_groups(const RunResult& base, const RunResult& fused) {
  std::vector<const KernelResult*> kernels;
  for (const RunResult* result : {&fused, &base}) {
    for (const KernelResult& kernel : result->kernels) kernels.push_back(&kernel);
  }
  boost::disjoint_sets_with_storage<> sets(kernels.size());
  std::map<std::string, std::size_t> first_kernel;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    for (const std::string& node : kernels[k]->report.nodes) {
      sets.union_set(k, first_kernel.try_emplace(node, k).first->second);
    }
  }

  std::vector<FusedGroup> groups;
  std::map<std::size_t, std::size_t> group_of_set;
  std::set<std::string> listed;
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    const auto [entry, is_new] = group_of_set.try_emplace(sets.find_set(k), groups.size());
    if (is_new) groups.emplace_back();
    FusedGroup& group = groups[entry->second];
    const bool is_fused = k < fused.kernels.size();
    (is_fused ? group.fused_cycles : group.base_cycles) += kernels[k]->simulated.cycles;
    ++(is_fused ? group.fused_launches : group.base_launches);
    const KernelReport& report = kernels[k]->report;
    for (std::size_t n = 0; n < report.nodes.size(); ++n) {
      if (!listed.insert(report.nodes[n]).second) continue;
      group.nodes.push_back(report.nodes[n]);
      if (n < report.ops.size()) group.ops.push_back(report.ops[n]);
    }
  }
  return groups;
}

}  // namespace swsim
