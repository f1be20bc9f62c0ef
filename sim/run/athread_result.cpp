#include <numeric>
#include <set>

#include "sim/run/run.h"

namespace swsim {

RunResult athread_result(const Config& config, athread::Record record) {
  RunResult result{.request = {.workload = record.program, .config = config, .mode = Mode::kExact},
                   .dtype = DataType::kF64,
                   .notices = std::move(record.notices),
                   .profile = std::move(record.profile)};
  LaunchResult& total = result.total;
  total.compute_cycles.resize(config.cpes());
  std::set<int> groups;
  Cycles covered = 0;
  Cycles end = 0;
  for (athread::SpawnRecord& spawn : record.spawns) {
    std::vector<Cycles>& computing = spawn.result.compute_cycles;
    computing.insert(computing.begin(), std::size_t{1} * spawn.group * config.cpes_per_group(), 0);
    add_to_total(total, spawn.result);
    computing = {};
    groups.insert(spawn.group);
    covered += std::max<Cycles>(spawn.called + spawn.result.cycles - std::max(spawn.called, end), 0);
    end = std::max(end, spawn.called + spawn.result.cycles);
    result.kernels.push_back({.name = spawn.function,
                              .groups = 1,
                              .report = {.nodes = {spawn.function}},
                              .simulated = std::move(spawn.result),
                              .start = spawn.called,
                              .first_group = spawn.group});
  }
  // The mean over the core groups that the program used, each of which is idle while only others run.
  const double share =
      1 / std::max(static_cast<double>(groups.size()),
                   static_cast<double>(total.cycles) / static_cast<double>(std::max<Cycles>(covered, 1)));
  for (Cycles& cycles : total.breakdown)
    cycles = cycles == 0 ? 0 : static_cast<Cycles>(static_cast<double>(cycles) * share);
  total.cycles = covered;
  total.breakdown[static_cast<std::size_t>(Cause::kIdle)] +=
      covered - std::accumulate(total.breakdown.begin(), total.breakdown.end(), Cycles{0});
  result.extras.emplace_back("host_cycles_estimate", record.elapsed - covered);
  return result;
}

}  // namespace swsim
