// A sweep's points as a Slurm job array. All of its files are in DIR/slurm.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/studies/sweep/points.h"

namespace swsim {

struct SlurmOptions {
  std::optional<int> jobs;             ///< the most tasks that run at once
  std::vector<std::string> arguments;  ///< for sbatch
};

/// Submits the points and returns when the job has left the queue. With more points than the site allows
/// tasks, a task runs several in turn. `progress` is told how many points have their file.
void run_on_slurm(const std::vector<Point>& points, const std::string& folder, const SlurmOptions& options,
                  const std::function<void(double)>& progress);

/// Waits for the job of an earlier command that was interrupted, so that no point is submitted twice.
void wait_for_earlier_job(const std::string& folder);

/// One task of the array, on a compute node.
void run_slurm_task(const std::string& folder, const std::string& task);

/// The batch script. It holds no name from the sweep or its workloads, and its two paths are quoted.
std::string slurm_script(const std::string& program, const std::string& folder);

/// The most tasks in one array, from the output of `scontrol show config`.
std::int64_t slurm_array_limit(const std::string& configuration);

}  // namespace swsim
