// run, compare and compile.
#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/trace/text.h"
#include "sim/cli/commands.h"
#include "sim/cli/options.h"
#include "sim/graph/import/tensor_file.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "sim/host/tensor_folder.h"
#include "sim/report/json.h"
#include "sim/report/text.h"
#include "sim/report/timeline.h"
#include "sim/run/bottleneck_notice.h"
#include "sim/run/run.h"
#include "sim/run/schedule_file.h"
#include "sim/studies/uncertainty/uncertainty.h"

namespace swsim {
namespace {

using Runs = std::vector<RunResult>;

Runs simulate_nominal(Runnable& workload, const RunRequest& request, bool every_level, int jobs) {
  Progress progress("simulating " + request.workload);
  const RunObserver observer{[&](double share) { progress.update(share); }, log_notice,
                             [&](const std::string& stage) { progress.announce(stage); }};
  if (every_level) return run_every_level(workload, request, jobs, observer);
  Runs runs;
  runs.push_back(run(workload, request, observer, jobs));
  return runs;
}

/// One level, or every level.
Runs simulate_levels(const CommandLine& line, bool every_level,
                     const std::optional<OutputSpool>& memory_trace, std::optional<TensorFolder>& tensors) {
  RunRequest request = request_of(line);
  if (line.has("timeline"))
    request.timeline_spans = kTimelineSpans / (every_level ? std::ssize(kFusionLevels) : 1);
  // Levels that move data each hold every weight, so they take turns unless the user says otherwise.
  const int jobs = jobs_of(line).value_or(every_level && request.check ? 1 : available_cores());
  std::optional<Ensemble> ensemble;
  if (const auto path = ensemble_of(line)) ensemble = load_ensemble(*path);
  const std::unique_ptr<Runnable> workload = open_workload(request.workload, request.shape);
  if (const auto folder = line.get("outputs")) tensors.emplace(*folder);
  if (memory_trace) {
    if (line.has("mode") && request.mode != Mode::kExact)
      log_notice("--memory-trace needs exact mode, so that is used");
    request.memory_trace = [&](std::span<const DramTransaction> batch) {
      memory_trace->append(memory_trace_text(batch));
    };
  }

  Runs runs = simulate_nominal(*workload, request, every_level, jobs);
  if (const auto notice = add_bottleneck_notice(runs.back())) log_notice(*notice);
  const auto study = [&](Progress& progress) {
    return StudyOptions{keys_set_in(line), jobs_of(line).value_or(available_cores()),
                        [&progress](double share) { progress.update(share); }};
  };
  if (line.has("free-launches")) {
    Progress progress("recompiling for free launches");
    add_free_launches(*workload, runs, study(progress));
  }
  if (ensemble) {
    Progress progress("running the ensemble");
    add_uncertainty(*workload, runs, *ensemble, study(progress));
  }
  return runs;
}

int simulate_and_report(const CommandLine& line, bool compare) {
  const OutputFiles files(line);
  std::optional<OutputSpool> memory_trace;
  if (const auto path = line.get("memory-trace")) memory_trace.emplace(*path);
  std::optional<TensorFolder> tensors;
  const Runs runs = simulate_levels(line, compare, memory_trace, tensors);
  const RunResult& highest = runs.back();
  if (tensors) {
    std::vector<std::string> names(highest.outputs.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      names[i] = (highest.output_names.empty() ? std::to_string(i) : highest.output_names[i]) + ".npy";
    tensors->write(names, [&](std::size_t i) { return to_npy(highest.outputs[i]); });
  }
  const auto json = [&](bool explain) {
    return json_text(compare ? compare_json(runs, explain) : run_json(highest, explain));
  };

  files.print((line.has("explain") ? explain_text(highest) : "") +
              (compare ? compare_text(runs) : run_text(highest)));
  files.write("json", [&] { return json(line.has("explain")); });
  files.write("timeline", [&] { return timeline_json(runs); });
  if (memory_trace) memory_trace->finish();
  files.write("save-schedule", [&] { return schedule_yaml(highest.schedule); });
  const auto explained = [&] { return json(true); };
  files.write_report(compare ? "compare" : "run", explained, highest.request.config);

  int status = 0;
  for (const RunResult& result : runs) {
    if (!result.check_failed()) continue;
    log_error(fmt::format("the check failed at fusion level {}: {}", name_of(result.request.compile.fusion),
                          result.check->worst));
    status = 1;
  }
  return status;
}

int compile_to_trace(const CommandLine& line) {
  if (!line.has("output") && !line.has("assembly") && !line.has("json") && !line.has("explain") &&
      !line.has("save-schedule"))
    throw InputError("name what to write, as in -o model.trace or --assembly model.s");
  const OutputFiles files(line);
  const RunRequest request = request_of(line);
  const std::unique_ptr<Runnable> workload = open_workload(request.workload, request.shape);
  const Compiled compiled = workload->compile(request.config, request.compile);
  for (const std::string& notice : workload->notices()) log_notice(notice);

  const WorkloadInfo info = workload->info();
  RunResult planned{.request = request,
                    .batch = info.batch,
                    .dtype = info.dtype,
                    .boundaries = compiled.boundaries,
                    .folded = compiled.folded};
  for (const KernelReport& report : compiled.kernels) planned.kernels.push_back({.report = report});
  if (line.has("explain")) files.print(explain_text(planned));
  files.write("json", [&] { return json_text(compile_json(planned, line.has("explain"))); });
  files.write("output", [&] { return write_trace(compiled.program); });
  files.write("assembly", [&] { return write_assembly(compiled.program, request.config); });
  files.write("save-schedule", [&] { return schedule_yaml(compiled.schedule); });
  return 0;
}

}  // namespace

Command run_command() {
  return {"run",
          "WORKLOAD",
          1,
          1,
          "Simulate once",
          shared_options({"config",   "set",          "fusion",        "mode",     "batch",   "dim",
                          "dtype",    "input",        "train",         "check",    "outputs", "explain",
                          "cut",      "schedule",     "save-schedule", "json",     "html",    "figure",
                          "timeline", "memory-trace", "uncertainty",   "ensemble", "jobs"}),
          [](const CommandLine& line) { return simulate_and_report(line, false); }};
}

Command compare_command() {
  std::vector<CommandOption> options = shared_options(
      {"config", "set",      "mode",         "batch",       "dim",      "dtype",         "input", "train",
       "check",  "outputs",  "explain",      "cut",         "schedule", "save-schedule", "json",  "html",
       "figure", "timeline", "memory-trace", "uncertainty", "ensemble", "jobs"});
  options.push_back(
      {"free-launches", "", "Also give the speed-up when recompiled for launches that cost nothing"});
  return {"compare",
          "WORKLOAD",
          1,
          1,
          "Simulate at every fusion level, side by side",
          options,
          [](const CommandLine& line) { return simulate_and_report(line, true); }};
}

Command compile_command() {
  std::vector<CommandOption> options =
      shared_options({"config", "set", "fusion", "batch", "dim", "dtype", "input", "train", "explain", "cut",
                      "schedule", "save-schedule", "json"});
  options.insert(options.begin(),
                 {{"output,o", "FILE", "The trace to write; - for standard output"},
                  {"assembly", "FILE",
                   "Write the kernels in the chip's assembly language; `swsim run FILE.s` replays it"}});
  return {"compile", "WORKLOAD -o X.trace", 1, 1, "Write the trace as text; `swsim run X.trace` replays it",
          options,   compile_to_trace};
}

}  // namespace swsim
