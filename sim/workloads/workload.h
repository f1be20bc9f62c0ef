// Anything that `swsim run` can run: a graph, a trace, a collective, a sparse kernel.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "sim/codegen/compiled.h"
#include "sim/graph/training/training.h"

namespace swsim {

/// The options that shape a workload. A loader refuses those that mean nothing to it.
struct WorkloadOptions {
  std::optional<std::int64_t> batch;
  std::map<std::string, std::int64_t> dims;
  std::optional<DataType> dtype;
  std::map<std::string, std::string> inputs;  ///< a file for each named input
  std::optional<Training> training;           ///< of a graph: run one step of it
};

/// A YAML workload, from a file or built in.
struct WorkloadText {
  std::string place;   ///< for messages: the path, or the built-in name
  std::string folder;  ///< relative paths in it start here; empty or ending in '/'
  std::string text;
};

struct WorkloadInfo {
  std::int64_t batch = 1;
  DataType dtype = DataType::kF64;
  /// Every other file that the result depends on. A sweep reruns a point when one of them changes.
  std::vector<std::string> files;
  std::optional<std::int64_t> macs;  ///< from shapes; otherwise the sum over the kernels
  bool has_reference = true;
  std::vector<std::string> output_names;  ///< for their files; empty if they are only numbered
};

/// How far a training step's gradients are from finite differences of its loss.
struct GradientCheck {
  double error = 0;
  double limit = 0;
  std::string worst;
};

/// Result keys of a workload's own, in order. The scalars become columns of a sweep's table.
using ExtraValue = std::variant<bool, std::int64_t, double, std::string, std::vector<double>>;
using Extras = std::vector<std::pair<std::string, ExtraValue>>;

/// The simulated chip, as a workload sees it during one run.
class Machine {
 public:
  virtual ~Machine() = default;

  virtual const Config& config() const = 0;
  virtual const CompileOptions& compile_options() const = 0;

  /// Simulates a program from reset and appends its kernels to the result; the run's time and MACs are the
  /// sums over all calls. Data moves, through `pack` and `unpack`, if the user or `need_outputs` asks for it.
  /// Otherwise the returned outputs are empty.
  virtual std::vector<Tensor> execute(const Compiled& compiled, bool need_outputs) = 0;

  /// Simulated so far in this run.
  virtual Cycles cycles() const = 0;

  /// Adds a key to the result, or replaces one that an earlier call added.
  virtual void report(const std::string& key, const ExtraValue& value) = 0;
};

class Runnable {
 public:
  virtual ~Runnable() = default;

  virtual WorkloadInfo info() const = 0;

  /// `info().files`, unless finding them takes so long that only a sweep should ask.
  virtual std::vector<std::string> files() const { return info().files; }

  /// What the user should know, so far: assumptions, and inputs that were made up. Asked before and after a
  /// run; each is shown once.
  virtual std::vector<std::string> notices() const { return {}; }

  /// The trace, with one KernelReport (name in `nodes`, `macs`) a launch. `swsim compile` writes it. A
  /// workload that runs several programs gives the first, or refuses with an InputError.
  virtual Compiled compile(const Config& config, const CompileOptions& options) = 0;

  /// Runs the workload and returns its outputs. Override it to report keys of your own, or to run several
  /// programs with decisions of the host between them.
  virtual std::vector<Tensor> run(Machine& machine);

  /// For `--check`, after `run`. No reference evaluation gives gradients.
  virtual std::optional<GradientCheck> check_gradients() { return std::nullopt; }

  /// What `run` should return, for `--check`. Called after `run`.
  virtual std::vector<Tensor> reference(const Config& config) = 0;

  /// The reference with small errors wherever a correct run may round otherwise, for `trial` 0, 1, 2 and so
  /// on. Asked only if the outputs differ from the reference; empty if the workload cannot tell.
  virtual std::vector<Tensor> disturbed_reference(int /*trial*/) { return {}; }
};

/// Throws InputError if `options` holds a batch size, a dimension or an input; `kind` is as in "a trace".
void refuse_graph_options(const WorkloadOptions& options, const std::string& place, const std::string& kind);

}  // namespace swsim
