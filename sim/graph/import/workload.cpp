#include "sim/graph/import/workload.h"

#include <sys/stat.h>

#include <algorithm>
#include <span>

#include "models/base/embedded.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "sim/graph/import/networks.h"
#include "sim/graph/import/onnx_file.h"

namespace swsim {

std::span<const EmbeddedFile> embedded_workloads();

namespace {

constexpr Bytes kMaxTopologyBytes = Bytes{4} << 20;

std::string stem_of(const EmbeddedFile& file) {
  return std::string(file.name.substr(0, file.name.rfind('.')));
}

std::optional<Model> builtin_model(const std::string& name, const Dims& given) {
  if (const auto text = builtin_yaml(name)) return read_yaml_model(*text, lower_case(name));
  for (const Network& network : builtin_networks()) {
    if (network.name != lower_case(name)) continue;
    Model model{network.name};
    network.describe(model, given);
    return model;
  }
  return {};
}

[[noreturn]] void refuse_workload(const std::string& name) {
  struct stat status {};
  const bool exists = stat(name.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) throw InputError(name, "this is a folder, not a file");
  if (exists) throw InputError(name, "a workload's file name must end in .onnx, .yaml, .csv, .trace or .s");
  if (name.find_first_of("./") != std::string::npos) throw InputError(name, "there is no such file");
  std::vector<std::string> names;
  for (const BuiltinWorkload& builtin : builtin_workloads()) names.push_back(builtin.name);
  throw InputError(unknown_word("workload", name, names));
}

Model read_model(const std::string& name, const Dims& given = {}) {
  const std::string lower = lower_case(name);
  if (lower.ends_with(".onnx")) return read_onnx_model(map_file(name, kMaxOnnxBytes), name);
  if (lower.ends_with(".yaml") || lower.ends_with(".yml"))
    return read_yaml_model(read_text_file(name, kMaxYamlBytes), name);
  if (lower.ends_with(".csv") || lower.ends_with(".tsv"))
    return read_topology(read_file(name, kMaxTopologyBytes), name);
  if (std::optional<Model> model = builtin_model(name, given)) return std::move(*model);
  refuse_workload(name);
}

}  // namespace

Workload load_workload(const std::string& name_or_path, const LoadOptions& options) {
  Model model = read_model(name_or_path, options.dims);
  const bool counts_tokens = model.counts_tokens;
  Workload workload = assemble_workload(std::move(model), options);
  if (counts_tokens) workload.tokens = element_count(workload.graph.shape(workload.graph.inputs.at(0)));
  return workload;
}

Workload load_yaml_workload(const std::string& text, const std::string& place, const LoadOptions& options) {
  return assemble_workload(read_yaml_model(text, place), options);
}

Workload load_topology(const std::string& text, const std::string& place, const LoadOptions& options) {
  return assemble_workload(read_topology(text, place), options);
}

Workload load_onnx(std::string bytes, const std::string& path, const LoadOptions& options) {
  return assemble_workload(read_onnx_model(share_bytes(std::move(bytes)), path), options);
}

std::vector<std::string> workload_files(const std::string& name_or_path) {
  for (const BuiltinWorkload& builtin : builtin_workloads()) {
    if (builtin.name == lower_case(name_or_path)) return {};
  }
  std::vector<std::string> files;
  if (lower_case(name_or_path).ends_with(".onnx")) files = read_model(name_or_path).external_files;
  files.insert(files.begin(), name_or_path);
  return files;
}

std::vector<std::string> workload_dims(const std::string& name_or_path) {
  return dimension_names(read_model(name_or_path));
}

std::vector<BuiltinWorkload> builtin_workloads() {
  std::vector<BuiltinWorkload> builtins;
  for (const Network& network : builtin_networks()) builtins.push_back({network.name, network.description});
  for (const EmbeddedFile& file : embedded_workloads()) {
    std::string_view line = file.contents.substr(0, file.contents.find('\n'));
    if (line.ends_with('.')) line.remove_suffix(1);
    builtins.push_back({stem_of(file), std::string(line.starts_with('#') ? trim(line.substr(1)) : "")});
  }
  std::sort(builtins.begin(), builtins.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
  return builtins;
}

std::optional<std::string> builtin_yaml(const std::string& name) {
  for (const EmbeddedFile& file : embedded_workloads()) {
    if (stem_of(file) == lower_case(name)) return std::string(file.contents);
  }
  return {};
}

}  // namespace swsim
