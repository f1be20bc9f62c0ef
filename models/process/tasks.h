// Work in child processes: SystemC elaborates only once in each, and one crash loses one task.
#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace swsim {

using ProgressCallback = std::function<void(double)>;

struct TaskOutcome {
  enum class Status : char { kDone, kInfeasible, kBadInput, kFailed };
  Status status = Status::kDone;
  std::string text;  ///< what the task returned, or what went wrong

  /// What the task returned. Otherwise throws what it threw.
  const std::string& value() const;
};

struct Tasks {
  std::size_t count = 0;
  int jobs = 1;  ///< the most that run at once
  /// Runs in a child of its own, which ends when the parent does.
  std::function<std::string(std::size_t index, const ProgressCallback& progress)> work;
  /// Runs in the parent as each task ends. If it throws, the other tasks are stopped.
  std::function<void(std::size_t index, const TaskOutcome& outcome)> finish;
  /// Told several times a second how many tasks are done, counting the shares of those that run.
  ProgressCallback progress;
  /// What this process does itself, once the first tasks have started.
  std::function<void()> meanwhile;
};

void run_tasks(const Tasks& tasks);

}  // namespace swsim
