#include "sim/studies/sweep/sweep.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "models/base/error.h"
#include "models/base/inputs.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "models/process/descriptor.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "sim/studies/sweep/point_file.h"
#include "sim/studies/sweep/results_table.h"
#include "sim/studies/sweep/slurm.h"

namespace swsim {
namespace {

/// Children do not inherit this kind of lock, so it ends with this process however that ends. A file system
/// without locks is used without.
Descriptor lock_folder(const std::string& folder) {
  Descriptor lock(open((folder + "/.lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (lock && lockf(lock.get(), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
    throw InputError(folder, "another sweep is writing to this folder");
  }
  return lock;
}

void run_missing(const std::vector<Point>& missing, const SweepOptions& options) {
  Progress progress("sweep");
  const auto show = [&](double done) {
    progress.update(done / static_cast<double>(missing.size()),
                    fmt::format("{} of {} points", static_cast<std::size_t>(done), missing.size()));
  };
  if (options.slurm) {
    run_on_slurm(missing, options.folder, {options.jobs, options.sbatch_arguments}, show);
  } else {
    run_points(missing, options.folder + "/points", options.jobs.value_or(available_cores()), show);
  }
}

SweepSummary finish_sweep(const SweepFile& sweep, const std::vector<Point>& points,
                          const SweepOptions& options) {
  const std::string folder = options.folder + "/points/";
  SweepSummary summary;
  // A failed point is tried again, since the cause may have been the host: its memory, or a time limit.
  std::map<std::string, std::optional<boost::json::object>> finished;
  std::vector<Point> missing;
  for (const Point& point : points) {
    const auto [entry, is_new] = finished.try_emplace(point.file);
    if (is_new) {
      entry->second = read_point(folder + point.file);
      if (entry->second && entry->second->at("status") == "failed") entry->second.reset();
      if (!entry->second) missing.push_back(point);
    }
    if (entry->second) ++summary.reused;
  }
  if (!missing.empty()) run_missing(missing, options);

  const boost::json::object lost = {
      {"status", "failed"},
      {"error",
       options.slurm ? "its Slurm task left no result; see slurm/task-*.log" : "its file was removed"}};
  ResultsTable table(sweep);
  for (const Point& point : points) {
    std::optional<boost::json::object>& saved = finished[point.file];
    if (!saved) saved = read_point(folder + point.file).value_or(lost);
    table.add(point, *saved);
    if (saved->at("status") == "ok") {
      ++summary.ok;
    } else if (saved->at("status") == "infeasible") {
      ++summary.infeasible;
    } else {
      summary.failures.push_back(point.label + ": " + std::string(saved->at("error").as_string()));
    }
  }
  table.add_speedups();
  write_output(options.folder + "/results.csv", table.csv());
  summary.json = table.json();
  return summary;
}

}  // namespace

SweepSummary run_sweep(const SweepOptions& options) {
  SweepFile sweep = parse_sweep(read_text_file(options.file, kMaxYamlBytes), options.file);
  if (options.ensemble) sweep.ensemble = options.ensemble;
  const std::vector<Point> points = plan_points(sweep);
  make_output_folder(options.folder);
  make_output_folder(options.folder + "/points");
  check_output_file(options.folder + "/results.csv");
  reserve_output(options.folder + "/results.csv", "the table of results");
  if (options.before_running) options.before_running();
  const Descriptor lock = lock_folder(options.folder);
  if (options.slurm) wait_for_earlier_job(options.folder);
  remove_unfinished_outputs(options.folder);
  remove_unfinished_outputs(options.folder + "/points");
  try {
    return finish_sweep(sweep, points, options);
  } catch (const OutputError& error) {
    throw OutputError(fmt::format("{}. Every finished point is kept, and the same command finishes the rest",
                                  error.what()));
  }
}

}  // namespace swsim
