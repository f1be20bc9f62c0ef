#include "sim/workloads/settings.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim {
namespace {

/// Keys whose values are words or paths. Under any other key, a word names a dimension.
constexpr std::array<std::string_view, 12> kWordKeys = {"steps", "outputs", "kind",   "over",
                                                        "plan",  "combine", "kernel", "mapping",
                                                        "simd",  "cyclic",  "tensor", "dtype"};

bool is_dimension_name(const std::string& text) {
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0;
}

void collect_dimensions(const YamlNode& node, std::set<std::string>& names) {
  const std::string key = lower_case(node.key);
  // A random tensor has sizes, and a collective's `steps` is a count.
  const bool numbers = (key == "tensor" && node.is_map()) || (key == "steps" && node.is_scalar());
  if (!numbers && std::find(kWordKeys.begin(), kWordKeys.end(), key) != kWordKeys.end()) return;
  if (is_dimension_name(node.scalar)) names.insert(node.scalar);
  for (const YamlNode& child : node.children) collect_dimensions(child, names);
}

}  // namespace

std::vector<std::string> WorkloadSettings::dimension_names(const WorkloadText& text) {
  std::set<std::string> names;
  collect_dimensions(parse_yaml(text.text, text.place), names);
  return {names.begin(), names.end()};
}

WorkloadSettings::WorkloadSettings(const WorkloadText& text, WorkloadOptions options, std::string kind,
                                   std::vector<std::string> keys)
    : root_(parse_yaml(text.text, text.place)),
      folder_(text.folder),
      options_(std::move(options)),
      kind_(std::move(kind)) {
  root_.allow_keys({kind_, "dtype", "dims"});
  keys.emplace_back("dtype");
  node().allow_keys(keys);
}

std::int64_t WorkloadSettings::number(const YamlNode& value, std::int64_t least, std::int64_t most,
                                      Unit unit) {
  const std::string& text = value.text();
  const std::string what = value.key.empty() ? "an entry" : value.key;
  std::optional<double> number = parse_quantity(text, unit);
  if (!number && is_dimension_name(text)) {
    const YamlNode* dims = root_.find("dims");
    if (options_.dims.contains(text)) {
      used_dims_.insert(text);
      number = static_cast<double>(options_.dims.at(text));
    } else if (const YamlNode* fallback = dims != nullptr ? dims->find(text) : nullptr) {
      number = static_cast<double>(fallback->integer());
    } else {
      value.fail(
          fmt::format("{} is the name {}; write a number, or bind it with --dim", what, quoted_text(text)));
    }
  }
  if (!number || *number != std::floor(*number)) {
    value.fail(fmt::format("{} must be a whole number, not {}", what, quoted_text(text)));
  }
  if (*number < static_cast<double>(least) || *number > static_cast<double>(most)) {
    value.fail(fmt::format("{} must be from {} to {}, not {}", what, least, most, *number));
  }
  return static_cast<std::int64_t>(*number);
}

std::int64_t WorkloadSettings::number(std::string_view key, std::int64_t least, std::int64_t most,
                                      std::optional<std::int64_t> fallback) {
  return fallback && find(key) == nullptr ? *fallback : number(node().at(key), least, most);
}

DataType WorkloadSettings::dtype() const {
  constexpr std::array<std::string_view, 2> kNames = {"f32", "f64"};
  const YamlNode* value = find("dtype") != nullptr ? find("dtype") : root_.find("dtype");
  const bool narrow = value != nullptr && position_of(value->text(), kNames, "dtype", value->place()) == 0;
  if (options_.dtype && is_half(*options_.dtype))
    throw InputError("--dtype", "only a graph can be stored in 16 bits; this workload takes f32 or f64");
  return options_.dtype.value_or(narrow ? DataType::kF32 : DataType::kF64);
}

std::string WorkloadSettings::path(const YamlNode& value) const {
  std::string path = value.text().starts_with('/') ? value.text() : folder_ + value.text();
  if (value.text().empty() || access(path.c_str(), F_OK) != 0) {
    value.fail(fmt::format("{}: there is no file '{}'", value.key, path));
  }
  return path;
}

void WorkloadSettings::refuse_unused_options() const {
  WorkloadOptions others = options_;
  others.dims.clear();
  refuse_graph_options(others, *root_.file, "a " + kind_ + " workload");
  for (const auto& dim : options_.dims) {
    if (!used_dims_.contains(dim.first)) {
      throw InputError(*root_.file, "--dim: no size here has the name " + quoted_text(dim.first));
    }
  }
}

int WorkloadSettings::position_of(std::string_view word, std::span<const std::string_view> names,
                                  const std::string& what, const std::string& place) {
  // "all-to-all", "All_Reduce" and "all2all" are all in use.
  std::string plain = lower_case(word);
  std::erase_if(plain, [](char c) { return c == '-' || c == '_' || c == ' '; });
  if (plain == "alltoall") plain = "all2all";
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == plain) return static_cast<int>(i);
  }
  throw InputError(
      place, fmt::format("{} must be one of {}, not {}", what, fmt::join(names, ", "), quoted_text(word)));
}

}  // namespace swsim
