// Work in child processes, so that it uses every core and one crash loses one task.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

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
};

void run_tasks(const Tasks& tasks);

/// The cores that this process may use.
int available_cores();

struct ProgramOutput {
  int status = 0;
  std::string text;  ///< standard output and standard error together
};

/// Runs a program from PATH, without a shell, and waits for it. Throws InputError if it cannot be started.
ProgramOutput run_program(const std::vector<std::string>& arguments);

}  // namespace swsim
