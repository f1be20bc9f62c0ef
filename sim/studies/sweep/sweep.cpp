#include "sim/studies/sweep/sweep.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>

#include <filesystem>
#include <set>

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

/// The points without a result, one for each file. A failed point is tried again, since the cause may have
/// been the host: its memory, or a time limit.
Points missing_points(const Points& points, const std::string& folder, SweepSummary& summary) {
  std::vector<std::size_t> missing;
  std::set<std::string> files;
  for (std::size_t index = 0; index < points.count; ++index) {
    const std::string file = points.at(index).file;
    const std::optional<boost::json::object> saved = read_point(folder + file);
    if (saved && saved->at("status") != "failed") {
      ++summary.reused;
    } else if (files.insert(file).second) {
      missing.push_back(index);
    }
  }
  return {missing.size(), [&points, missing](std::size_t i) { return points.at(missing[i]); }};
}

void run_missing(const Points& missing, const SweepOptions& options) {
  Progress progress("sweep");
  const auto show = [&](double done) {
    progress.update(done / static_cast<double>(missing.count),
                    fmt::format("{} of {} points", static_cast<std::size_t>(done), missing.count));
  };
  if (options.slurm) {
    run_on_slurm(missing.all(), options.folder, {options.jobs, options.sbatch_arguments}, show);
  } else {
    malloc_trim(0);  // each fork would copy the page tables of what planning has freed
    run_points(missing, options.folder + "/points", options.jobs.value_or(available_cores()), show);
  }
}

void log_notices(const std::vector<std::string>& notices) {
  constexpr std::size_t kShown = 20;
  for (std::size_t i = 0; i < std::min(notices.size(), kShown); ++i) log_notice(notices[i]);
  if (notices.size() > kShown)
    log_notice(fmt::format("and {} more; see --json or --html", notices.size() - kShown));
}

SweepSummary finish_sweep(const Points& points, ResultsTable& table, const SweepOptions& options) {
  const std::string folder = options.folder + "/points/";
  SweepSummary summary;
  if (const Points missing = missing_points(points, folder, summary); missing.count > 0)
    run_missing(missing, options);

  const boost::json::object lost = {
      {"status", "failed"},
      {"error",
       options.slurm ? "its Slurm task left no result; see slurm/task-*.log" : "its file was removed"}};
  for (std::size_t index = 0; index < points.count; ++index) {
    const Point point = points.at(index);
    const boost::json::object saved = read_point(folder + point.file).value_or(lost);
    table.add(point, saved);
    if (saved.at("status") == "ok") {
      ++summary.ok;
    } else if (saved.at("status") == "infeasible") {
      ++summary.infeasible;
    } else {
      summary.failures.push_back(point.label + ": " + std::string(saved.at("error").as_string()));
    }
  }
  table.add_speedups();
  summary.over_limit = table.apply_limits();
  summary.ok -= summary.over_limit;
  table.add_pareto();
  log_notices(table.notices(points.told));
  write_output(options.folder + "/results.csv", table.csv());
  if (options.json) summary.json = table.json();
  return summary;
}

}  // namespace

SweepSummary run_sweep(const SweepOptions& options) {
  const bool piped = options.file == "-";
  SweepFile sweep = parse_sweep(read_text_file(piped ? "/dev/stdin" : options.file, kMaxYamlBytes),
                                piped ? "sweep" : options.file);
  if (options.ensemble) sweep.ensemble = options.ensemble;
  ResultsTable table(sweep);
  const Points points = check_points(sweep);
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
    return finish_sweep(points, table, options);
  } catch (const OutputError& error) {
    throw OutputError(fmt::format("{}. Every finished point is kept, and the same command finishes the rest",
                                  error.what()));
  }
}

}  // namespace swsim
