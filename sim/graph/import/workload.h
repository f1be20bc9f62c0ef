// From a built-in name or a file to a graph.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/graph/graph.h"
#include "sim/graph/training/step.h"

namespace swsim {

struct LoadOptions {
  std::optional<std::int64_t> batch;          ///< --batch
  std::map<std::string, std::int64_t> dims;   ///< --dim; a name that the workload lacks is refused
  std::optional<DataType> dtype;              ///< --dtype
  std::map<std::string, std::string> inputs;  ///< --input: a .npy or .pb file for each name
  std::optional<Training> training;           ///< --train
};

struct Workload {
  Graph graph;  ///< holds the given inputs too: pass it to make_value_source
  std::int64_t batch = 1;
  std::vector<std::string> notices;  ///< for standard error
  std::int64_t tokens = 0;           ///< that one run takes, if it is a built-in language model
  std::optional<TrainingStep> step;  ///< if the graph is one
};

/// Loads a built-in name, or a .onnx, .yaml or .csv file. Throws InputError.
Workload load_workload(const std::string& name_or_path, const LoadOptions& options = {});

/// The same for contents in memory. `place` names them in messages.
Workload load_yaml_workload(const std::string& text, const std::string& place,
                            const LoadOptions& options = {});
Workload load_topology(const std::string& text, const std::string& place, const LoadOptions& options = {});
/// External data is looked for beside `path`.
Workload load_onnx(std::string bytes, const std::string& path, const LoadOptions& options = {});

/// The files whose contents decide a workload: itself, then the external weight files that exist. None for
/// a built-in.
std::vector<std::string> workload_files(const std::string& name_or_path);

/// The names that --dim may bind in a workload.
std::vector<std::string> workload_dims(const std::string& name_or_path);

struct BuiltinWorkload {
  std::string name;
  std::string description;  ///< of a workloads/*.yaml file: its first comment line
};

/// Sorted by name.
std::vector<BuiltinWorkload> builtin_workloads();

/// The text of the built-in that comes from workloads/NAME.yaml, which need not be a graph.
std::optional<std::string> builtin_yaml(const std::string& name);

}  // namespace swsim
