#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/host/console.h"
#include "sim/host/processes.h"
#include "sim/report/parameters.h"
#include "sim/run/run.h"

namespace swsim {
namespace {

Sensitivity move_parameters(const CommandLine& line) {
  const RunRequest request = request_of(line);
  const int jobs = jobs_of(line).value_or(available_cores());
  const std::unique_ptr<Runnable> workload = open_workload(request.workload, request.shape);
  Progress progress("moving the parameters of " + request.workload);
  return sensitivity(*workload, request,
                     {keys_set_in(line), jobs, [&](double share) { progress.update(share); }},
                     line.all("only"));
}

int show_sensitivity(const CommandLine& line) {
  const OutputFiles files(line);
  const Sensitivity study = move_parameters(line);
  for (const std::string& notice : study.result.notices) log_notice(notice);
  files.print(sensitivity_text(study));
  files.write("json", [&] { return sensitivity_json(study); });
  files.write_report(
      "sensitivity", [&] { return sensitivity_json(study); }, study.result.request.config);
  return 0;
}

}  // namespace

Command sensitivity_command() {
  std::vector<CommandOption> options =
      shared_options({"config", "set", "fusion", "mode", "batch", "dim", "dtype", "input", "train", "cut",
                      "schedule", "json", "html", "figure", "jobs"});
  options.push_back(
      {"only", "NAME", "Move only this key, this section, or the `fitted` or `assumed` ones", true});
  return {
      "sensitivity", "WORKLOAD",      1, 1, "Move each fitted and assumed parameter, and rank them by effect",
      options,       show_sensitivity};
}

}  // namespace swsim
