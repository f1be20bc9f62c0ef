// Runs what a sweep's folder lacks, and collects DIR/results.csv.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace swsim {

struct SweepOptions {
  std::string file;  ///< "-" is standard input, whose paths start in the working folder
  std::string folder;
  std::optional<int> jobs;  ///< by default every core, or whatever Slurm grants
  bool slurm = false;
  std::vector<std::string> sbatch_arguments;
  /// Called once the sweep is known to be valid and its folder exists.
  std::function<void()> before_running;
  /// Gives each point ranges, from this ensemble's file; an empty path is the built-in one.
  std::optional<std::string> ensemble;
  bool json = true;  ///< whether the summary should have its `json`, which is large
};

struct SweepSummary {
  std::size_t ok = 0;
  std::size_t infeasible = 0;
  std::size_t reused = 0;             ///< points that an earlier command had finished
  std::vector<std::string> failures;  ///< each failed point with its cause
  std::string json;
  std::size_t over_limit = 0;
};

/// Throws InputError before anything runs, and OutputError if a result cannot be saved.
SweepSummary run_sweep(const SweepOptions& options);

}  // namespace swsim
