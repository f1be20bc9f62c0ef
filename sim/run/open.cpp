// Tells the kinds of workload apart.
#include <algorithm>
#include <filesystem>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "sim/graph/import/workload.h"
#include "sim/run/kinds.h"
#include "sim/run/run.h"
#include "sim/workloads/collective/workload.h"
#include "sim/workloads/settings.h"
#include "sim/workloads/skeleton/skeleton.h"
#include "sim/workloads/sparse/workloads.h"

namespace swsim {
namespace {

/// A kind of YAML workload other than a graph, known by its top-level key.
struct YamlKind {
  std::string key;
  std::unique_ptr<Runnable> (*load)(const WorkloadText&, const WorkloadOptions&);
};

const std::vector<YamlKind>& yaml_kinds() {
  static const std::vector<YamlKind> kinds = {{"collective", load_collective},
                                              {"stream", load_stream},
                                              {"mttkrp", load_mttkrp},
                                              {"cp_als", load_cp_als},
                                              {"skeleton", skeleton::load_skeleton}};
  return kinds;
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

/// Or a listing, which is one in other words.
bool is_trace(const std::string& path) {
  return extension_of(path) == ".trace" || extension_of(path) == ".s";
}

std::optional<WorkloadText> yaml_text(const std::string& name_or_path) {
  if (std::optional<std::string> text = builtin_yaml(name_or_path)) {
    return WorkloadText{name_or_path, "", std::move(*text)};
  }
  const std::string extension = extension_of(name_or_path);
  if (extension != ".yaml" && extension != ".yml") return std::nullopt;
  return WorkloadText{name_or_path, name_or_path.substr(0, name_or_path.rfind('/') + 1),
                      read_text_file(name_or_path, kMaxYamlBytes)};
}

/// Null for a graph.
const YamlKind* kind_of(const WorkloadText& yaml) {
  // Spares a large graph from being parsed twice.
  if (yaml.text.find("\nops:") != std::string::npos) return nullptr;
  const YamlNode root = parse_yaml(yaml.text, yaml.place);
  if (!root.is_map()) return nullptr;
  std::vector<std::string> keys = {"dtype", "dims", "inputs", "weights", "ops", "outputs"};
  for (const YamlKind& kind : yaml_kinds()) {
    if (root.find(kind.key) != nullptr) return &kind;
    keys.push_back(kind.key);
  }
  if (root.find("ops") == nullptr) root.allow_keys(keys);
  return nullptr;
}

}  // namespace

std::unique_ptr<Runnable> open_workload(const std::string& name_or_path, const WorkloadOptions& options) {
  const std::optional<WorkloadText> yaml = yaml_text(name_or_path);
  const YamlKind* kind = yaml ? kind_of(*yaml) : nullptr;
  if (kind == nullptr && !is_trace(name_or_path)) return open_graph(name_or_path, options);
  if (options.training) throw InputError(name_or_path, "--train applies only to a graph of operators");
  return yaml && kind != nullptr ? kind->load(*yaml, options) : open_trace(name_or_path, options);
}

std::vector<std::string> open_dimensions(const std::string& name_or_path) {
  if (is_trace(name_or_path)) return {};
  const std::optional<WorkloadText> yaml = yaml_text(name_or_path);
  if (yaml && kind_of(*yaml) != nullptr) return WorkloadSettings::dimension_names(*yaml);
  return workload_dims(name_or_path);
}

}  // namespace swsim
