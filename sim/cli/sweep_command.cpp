#include <fmt/core.h>

#include "models/base/error.h"
#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/studies/sweep/slurm.h"
#include "sim/studies/sweep/sweep.h"

namespace swsim {
namespace {

void log_failures(const std::vector<std::string>& failures) {
  constexpr std::size_t kShown = 5;
  for (std::size_t i = 0; i < std::min(failures.size(), kShown); ++i) log_error(failures[i]);
  if (failures.size() > kShown)
    log_error(fmt::format("and {} more; see results.csv", failures.size() - kShown));
}

int sweep(CommandLine line) {
  const std::optional<std::string> folder = line.get("output");
  if (!folder) throw InputError("name the folder for the results, as in -o results");
  if (line.has("sbatch") && !line.has("slurm")) throw InputError("--sbatch needs --slurm");
  line.options.erase("output");

  // The report may go into the folder, which is made only for a sweep that is valid.
  std::optional<OutputFiles> files;
  const SweepSummary summary =
      run_sweep({.file = line.operands[0],
                 .folder = *folder,
                 .jobs = jobs_of(line),
                 .slurm = line.has("slurm"),
                 .sbatch_arguments = line.all("sbatch"),
                 .before_running = [&] { files.emplace(line); },
                 .ensemble = ensemble_of(line),
                 .json = line.has("json") || line.has("html") || line.has("figure")});
  log_failures(summary.failures);
  const std::size_t points = summary.ok + summary.over_limit + summary.infeasible + summary.failures.size();
  const std::string over = summary.over_limit > 0 ? fmt::format(" {} over a limit,", summary.over_limit) : "";
  files->print(printable(fmt::format(
      "{} point{}: {} ok,{} {} infeasible, {} failed; {} already done\nResults: {}{}results.csv\n", points,
      points == 1 ? "" : "s", summary.ok, over, summary.infeasible, summary.failures.size(), summary.reused,
      *folder, folder->ends_with('/') ? "" : "/")));
  files->write("json", [&] { return summary.json; });
  files->write_report(
      "sweep", [&] { return summary.json; }, load_config());
  return summary.failures.empty() ? 0 : 1;
}

}  // namespace

Command sweep_command() {
  std::vector<CommandOption> options =
      shared_options({"jobs", "json", "html", "figure", "uncertainty", "ensemble"});
  options.insert(options.begin(), {"output,o", "DIR", "The folder for results.csv and each point's result"});
  options.push_back({"slurm", "", "Submit the points as a Slurm job array, and wait for it"});
  options.push_back({"sbatch", "OPTION", "Pass an option to sbatch, as in --sbatch=--time=2:00:00", true});
  return {"sweep",
          "SWEEP.yaml -o DIR",
          1,
          1,
          "Run a product of settings; a rerun finishes what is missing",
          options,
          sweep};
}

/// What a sweep's batch script runs on a compute node.
Command sweep_task_command() {
  return {"sweep-task", "DIR TASK", 2, 2, "", {}, [](const CommandLine& line) {
            run_slurm_task(line.operands[0], line.operands[1]);
            return 0;
          }};
}

}  // namespace swsim
