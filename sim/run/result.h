// What one run found.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/chip/simulate.h"
#include "sim/athread/session/session.h"
#include "sim/workloads/workload.h"

namespace swsim {

inline constexpr std::array<Fusion, 3> kFusionLevels = {Fusion::kNone, Fusion::kOperator, Fusion::kPrimitive};

// Names as the command line and the results spell them. The parsers throw InputError at `place`.
std::string name_of(Fusion fusion);
std::string name_of(Mode mode);
std::string name_of(DataType dtype);
Fusion parse_fusion(std::string_view word, const std::string& place);
Mode parse_mode(std::string_view word, const std::string& place);
DataType parse_dtype(std::string_view word, const std::string& place);
Loss parse_loss(std::string_view word, const std::string& place);
Optimizer parse_optimizer(std::string_view word, const std::string& place);
/// A whole number of at least 1.
std::int64_t parse_count(std::string_view word, const std::string& place);
/// The value of a named size, which may be 0.
std::int64_t parse_dimension(std::string_view word, const std::string& place);

constexpr Cycles cycles_of(const Breakdown& breakdown, Cause cause) {
  return breakdown[static_cast<std::size_t>(cause)];
}

/// One launch: what the compiler meant, and what the chip did.
struct KernelResult {
  std::string name;
  int groups = 0;  ///< core groups that it started
  KernelReport report;
  LaunchResult simulated;
  /// An athread program's spawns begin when its host code says, each on a core group of its own.
  std::optional<Cycles> start;
  int first_group = 0;
};

struct CheckResult {
  bool passed = true;
  double max_error = 0;  ///< relative to each output's largest magnitude; infinite if there is no such number
  double limit = 0;
  std::string worst;  ///< where the check failed
  std::optional<GradientCheck> gradients;
};

/// What was asked for: with the program's version, all that is needed to repeat a run.
struct RunRequest {
  std::string workload;  ///< a built-in name or a path
  WorkloadOptions shape;
  Config config{};
  CompileOptions compile;
  Mode mode = Mode::kFast;
  bool check = false;               ///< move data and compare with the reference evaluation
  bool keep_outputs = false;        ///< move data and return the outputs
  std::int64_t timeline_spans = 0;  ///< roughly the most to record
  Replacements replacements;        ///< modules of one's own
  /// Takes every DRAM transaction, with cycles from the start of the run, and implies `exact` mode. It is
  /// called in a child process, so it should write to a descriptor.
  MemoryTrace memory_trace;
};

/// A run's times on an ensemble of chips. sim/run/ranges.h makes ranges of them.
struct Uncertainty {
  std::vector<double> seconds;  ///< the run's own, then each member's
  double widening = 1;
  double speedup_widening = 1;
  std::vector<std::string> held;  ///< keys of the ensemble that were set, and so not varied
};

struct RunResult {
  RunRequest request;
  std::int64_t batch = 1;
  DataType dtype = DataType::kF32;
  std::int64_t macs = 0;
  std::vector<KernelResult> kernels;
  LaunchResult total;  ///< the sums over the kernels, and the fullest LDM; no timeline
  std::vector<Boundary> boundaries;
  std::vector<ScheduledGroup> schedule;
  std::vector<std::string> folded;
  Extras extras;
  std::optional<CheckResult> check;
  std::vector<Tensor> outputs;
  std::vector<std::string> output_names;  ///< as in WorkloadInfo
  Bytes memory_peak_bytes = 0;
  std::vector<std::string> notices;
  std::optional<std::vector<athread::ProfileLine>> profile;  ///< only an athread program has one
  std::optional<Uncertainty> uncertainty;                    ///< from add_uncertainty
  std::optional<Cycles> free_launch_cycles;                  ///< from add_free_launches

  double seconds() const { return static_cast<double>(total.cycles) / request.config.clock; }
  double gflops() const { return total.cycles > 0 ? 2e-9 * static_cast<double>(macs) / seconds() : 0; }
  bool check_failed() const { return check && !check->passed; }
};

/// Adds all but the timeline.
void add_to_total(LaunchResult& total, const LaunchResult& launch);

/// How far `cycles` may be from exact mode's, as a share of it: two estimated standard deviations.
double estimated_error(const LaunchResult& result);

/// The version of swsim.
std::string version();

}  // namespace swsim
