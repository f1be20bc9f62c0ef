// The C++ entry point: runs a workload on a chip.
//
//     const RunResult result = run({.workload = "resnet50", .config = load_config()});
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sim/compiler/compile.h"
#include "sim/run/result.h"

namespace swsim {

struct RunObserver {
  /// Told the share of the simulation that is done.
  std::function<void(double)> progress;
  /// Told each of the result's notices as soon as it is known.
  std::function<void(const std::string&)> notice;
  /// Told of work whose length is not known: a workload's later programs, and the reference evaluation.
  std::function<void(const std::string&)> stage;
};

/// A built-in name, or a .onnx, .yaml, .csv, .trace or .s file. Throws InputError.
std::unique_ptr<Runnable> open_workload(const std::string& name_or_path, const WorkloadOptions& options = {});

/// The names that --dim may bind in a workload.
std::vector<std::string> open_dimensions(const std::string& name_or_path);

/// A graph that was built in C++. Inputs and weights without contents get seeded random values.
std::unique_ptr<Runnable> graph_workload(Graph graph);

/// Opens `request.workload`, compiles it and simulates it. Throws InputError, Infeasible or SimulationFault.
/// A check that fails is not an exception: see RunResult::check. It uses up to `jobs` of the host's cores,
/// and gives the same result with any number.
RunResult run(const RunRequest& request, const RunObserver& observer = {}, int jobs = 1);

/// The same for a workload that is already open; `request.workload` only names it.
RunResult run(Runnable& workload, const RunRequest& request, const RunObserver& observer = {}, int jobs = 1);

/// What an athread program has done. Its cycles are those in which any spawn was under way.
RunResult athread_result(const Config& config, athread::Record record);

/// One run for each fusion level, lowest first, up to `jobs` at once. A schedule, `keep_outputs` and
/// `memory_trace` apply to the highest level only, though a memory trace makes every level exact.
std::vector<RunResult> run_every_level(Runnable& workload, const RunRequest& request, int jobs = 1,
                                       const RunObserver& observer = {});

}  // namespace swsim
