#include "sim/studies/sweep/slurm.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <filesystem>
#include <thread>

#include "models/base/error.h"
#include "models/base/shell.h"
#include "models/base/text.h"
#include "models/process/archive.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "sim/studies/sweep/point_file.h"

namespace swsim {
namespace {

/// Slurm's own default, and enough to fill most allocations. More would only load the scheduler.
constexpr std::int64_t kMostTasks = 1001;

std::string slurm_path(const std::string& folder, const std::string& name) {
  return folder + "/slurm/" + name;
}

/// Tasks are raw structs, which only the program that wrote them may read.
std::string own_digest() {
  return digest_of_file("/proc/self/exe");
}

/// The number after `name`, as in "MaxArraySize = 1001" or "max_array_tasks=100".
std::optional<std::int64_t> number_after(const std::string& text, std::string_view name) {
  const std::size_t at = text.find(name);
  if (at == std::string::npos) return std::nullopt;
  const std::size_t start = std::min(text.find_first_not_of(" =", at + name.size()), text.size());
  return parse_integer(text.substr(start, text.find_first_not_of("0123456789", start) - start));
}

/// Dealt out in turn, so that each task has some of every workload.
void write_tasks(const std::vector<Point>& points, const std::string& folder, std::size_t tasks) {
  const std::string program = own_digest();
  for (std::size_t task = 0; task < tasks; ++task) {
    std::vector<Point> share;
    for (std::size_t i = task; i < points.size(); i += tasks) share.push_back(points[i]);
    write_output(slurm_path(folder, fmt::format("task-{}", task)), program + to_bytes(share));
  }
}

/// Slurm expands '%' in a log's whole path, and has no way to write a backslash in it.
std::string log_pattern(const std::string& folder) {
  if (folder.find('\\') != std::string::npos) {
    throw InputError(folder, "Slurm cannot write logs to a folder with a backslash in its path");
  }
  std::string pattern;
  for (const char c : folder) pattern.append(c == '%' ? 2 : 1, c);
  return slurm_path(pattern, "task-%a.log");
}

ProgramOutput submit(const std::string& folder, std::size_t tasks, const SlurmOptions& options) {
  std::vector<std::string> command = {"sbatch"};
  command.insert(command.end(), options.arguments.begin(), options.arguments.end());
  const std::string throttle = options.jobs ? fmt::format("%{}", *options.jobs) : "";
  command.insert(command.end(), {"--parsable", fmt::format("--array=0-{}{}", tasks - 1, throttle),
                                 "--output=" + log_pattern(folder), slurm_path(folder, "job.sh")});
  return run_program(command);
}

/// As sbatch --parsable names it: "ID", or "ID;CLUSTER" if it was sent to a cluster by name.
struct SlurmJob {
  explicit SlurmJob(std::string_view name) : id(name.substr(0, name.find(';'))) {
    if (id.size() < name.size()) cluster = name.substr(id.size() + 1);
  }

  /// `command`, for the cluster that has the job.
  std::vector<std::string> at_cluster(std::vector<std::string> command) const {
    if (!cluster.empty()) command.push_back("--clusters=" + cluster);
    return command;
  }

  std::string id;
  std::string cluster;
};

/// Warnings may come before the job's line, or after it.
std::string job_name(const std::string& sbatch_output) {
  const std::vector<std::string_view> lines = split(sbatch_output, '\n');
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    if (parse_integer(SlurmJob(*line).id)) return std::string(trim(*line));
  }
  throw InputError("sbatch", "gave no job number: " + sbatch_output);
}

/// Limits have many names, such as QOSMaxSubmitJobPerUserLimit and AssocGrpSubmitJobsLimit, and a site may
/// hide them behind the general message. Another cluster's MaxArraySize also shows only in a refusal.
bool fewer_tasks_may_help(const std::string& refusal) {
  const std::string text = lower_case(refusal);
  return std::ranges::any_of(std::array{"submitjob", "maxsubmit", "job submit limit", "job array"},
                             [&](const char* words) { return text.find(words) != std::string::npos; });
}

/// A site may also limit a user's queued jobs, which only a refusal reveals; then fewer tasks are tried.
SlurmJob submit_within_limits(const std::vector<Point>& points, const std::string& folder,
                              const SlurmOptions& options) {
  const ProgramOutput site = run_program({"scontrol", "show", "config"});
  if (site.status != 0) throw InputError("scontrol", std::string(trim(site.text)));
  const std::int64_t limit = slurm_array_limit(site.text);
  if (limit == 0) throw InputError("Slurm", "this site does not allow job arrays: MaxArraySize is 0");
  for (std::size_t tasks = std::min<std::size_t>(points.size(), limit);; tasks /= 2) {
    write_tasks(points, folder, tasks);
    const ProgramOutput answer = submit(folder, tasks, options);
    if (answer.status == 0) {
      const std::string name = job_name(answer.text);
      write_output(slurm_path(folder, "job-id"), name);
      SlurmJob job(name);
      log_status(fmt::format(
          "submitted {} points as Slurm job {}{}, in {} tasks; if this command is stopped the job goes on, "
          "and the same command collects it",
          points.size(), job.id, job.cluster.empty() ? "" : " on " + job.cluster, tasks));
      return job;
    }
    if (tasks == 1 || !fewer_tasks_may_help(answer.text)) {
      throw InputError("Slurm refused the job", std::string(trim(answer.text)));
    }
  }
}

/// A controller that is busy or restarting gives errors for a while; the job is then taken to be there still.
void wait_for_job(const SlurmJob& job, const std::function<bool()>& all_points_saved) {
  using Clock = std::chrono::steady_clock;
  using namespace std::chrono_literals;
  const Clock::time_point start = Clock::now();
  Clock::time_point answered = start;
  for (Clock::time_point next = start;; std::this_thread::sleep_for(250ms)) {
    const bool saved = all_points_saved();
    if (Clock::now() < next) continue;
    const ProgramOutput queue =
        run_program(job.at_cluster({"squeue", "--noheader", "--format=queued:%i", "--jobs=" + job.id}));
    const bool known = queue.status == 0 || queue.text.find("Invalid job id") != std::string::npos;
    if (known && queue.text.find("queued:") == std::string::npos) return;
    if (known) answered = Clock::now();
    if (Clock::now() - answered > 15min) throw InputError("squeue", std::string(trim(queue.text)));
    // Sites ask users not to poll the controller often.
    next =
        Clock::now() + std::clamp<Clock::duration>((Clock::now() - start) / (saved ? 100 : 10), 500ms, 60s);
  }
}

}  // namespace

std::string slurm_script(const std::string& program, const std::string& folder) {
  return fmt::format(R"(#!/bin/sh
#SBATCH --job-name=swsim
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=1
exec {} sweep-task {} "$SLURM_ARRAY_TASK_ID"
)",
                     shell_quoted(program), shell_quoted(folder));
}

std::int64_t slurm_array_limit(const std::string& configuration) {
  std::int64_t limit = kMostTasks;
  for (const std::string_view name : {"MaxArraySize", "max_array_tasks"}) {
    limit = std::min(limit, number_after(configuration, name).value_or(limit));
  }
  // Each task counts as a job, and others use the cluster too.
  if (const auto jobs = number_after(configuration, "MaxJobCount")) {
    limit = std::min(limit, std::max<std::int64_t>(*jobs / 2, 1));
  }
  return limit;
}

void run_on_slurm(const std::vector<Point>& points, const std::string& folder, const SlurmOptions& options,
                  const std::function<void(double)>& progress) {
  const std::string absolute = std::filesystem::absolute(folder);
  make_output_folder(slurm_path(absolute, ""));
  write_output(slurm_path(absolute, "job.sh"),
               slurm_script(std::filesystem::read_symlink("/proc/self/exe"), absolute));
  const SlurmJob job = submit_within_limits(points, absolute, options);

  // A bounded number of files is looked for each time, since a shared file system is slow to answer.
  std::deque<const Point*> waiting;
  for (const Point& point : points) waiting.push_back(&point);
  wait_for_job(job, [&] {
    for (std::size_t turn = std::min<std::size_t>(waiting.size(), 200); turn > 0;
         --turn, waiting.pop_front()) {
      if (!std::filesystem::exists(absolute + "/points/" + waiting.front()->file))
        waiting.push_back(waiting.front());
    }
    progress(static_cast<double>(points.size() - waiting.size()));
    return waiting.empty();
  });
  std::filesystem::remove(slurm_path(absolute, "job-id"));
}

void wait_for_earlier_job(const std::string& folder) {
  const std::string record = slurm_path(folder, "job-id");
  if (!std::filesystem::exists(record)) return;
  const SlurmJob job(read_file(record, 1000));
  if (parse_integer(job.id)) {
    log_status(fmt::format("waiting for Slurm job {0}, which an earlier command submitted; `{1} {0}` ends it",
                           job.id, fmt::join(job.at_cluster({"scancel"}), " ")));
    wait_for_job(job, [] { return false; });
  }
  std::filesystem::remove(record);
}

void run_slurm_task(const std::string& folder, const std::string& task) {
  const std::string path = slurm_path(folder, "task-" + task);
  const std::string bytes = read_file(path, Bytes{1} << 32);
  const std::string program = own_digest();
  if (!bytes.starts_with(program)) throw InputError(path, "was written by another build of swsim");
  run_points(from_bytes<std::vector<Point>>(bytes.substr(program.size())), folder + "/points", 1, {});
}

}  // namespace swsim
