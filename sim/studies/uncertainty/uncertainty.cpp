#include "sim/studies/uncertainty/uncertainty.h"

#include <algorithm>
#include <stdexcept>

#include "models/process/archive.h"

namespace swsim {

void add_uncertainty(Runnable& workload, std::span<RunResult> results, const Ensemble& ensemble,
                     const StudyOptions& options) {
  if (results.empty()) return;
  const Config& config = results[0].request.config;
  std::vector<RunRequest> requests;
  for (const RunResult& result : results) {
    if (to_bytes(result.request.config) != to_bytes(config))
      throw std::invalid_argument("add_uncertainty takes results of one configuration");
    requests.push_back(result.request);
  }
  std::vector<std::string> held = held_keys(config, options.held);
  std::erase_if(held, [&](const std::string& key) {
    return std::ranges::none_of(ensemble.members, [&](const std::vector<Setting>& member) {
      return std::ranges::count(member, key, &Setting::key) > 0;
    });
  });
  std::vector<Config> chips;
  chips.reserve(ensemble.members.size());
  for (const std::vector<Setting>& member : ensemble.members)
    chips.push_back(varied_config(config, member, held));

  std::vector<std::vector<double>> seconds = seconds_on_chips(workload, requests, chips, options);
  for (std::size_t r = 0; r < results.size(); ++r) {
    seconds[r].insert(seconds[r].begin(), results[r].seconds());
    results[r].uncertainty = {.seconds = std::move(seconds[r]),
                              .widening = ensemble.widening,
                              .speedup_widening = ensemble.speedup_widening,
                              .held = held};
  }
}

void add_free_launches(Runnable& workload, std::span<RunResult> results, const StudyOptions& options) {
  const auto work = [&](std::size_t task, const ProgressCallback& progress) {
    RunRequest request = timing_only(results[task].request);
    request.config.mpe.launch = request.config.mpe.join = 0;
    return to_bytes(run(workload, request, {progress}).total.cycles);
  };
  run_study(results.size(), options, work, [&](std::size_t task, const std::string& bytes) {
    results[task].free_launch_cycles = from_bytes<Cycles>(bytes);
  });
}

}  // namespace swsim
