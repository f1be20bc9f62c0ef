#pragma once

#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "models/base/yaml.h"
#include "models/config/quantity.h"
#include "sim/workloads/workload.h"

namespace swsim {

/// A YAML workload of the form `KIND: {KEY: VALUE, ...}`. Accessors throw InputError with the line, and a key
/// without a fallback is required.
class WorkloadSettings {
 public:
  WorkloadSettings(const WorkloadText& text, WorkloadOptions options, std::string kind,
                   std::vector<std::string> keys);

  const YamlNode& node() const { return root_.at(kind_); }
  const YamlNode* find(std::string_view key) const { return node().find(key); }

  /// A whole number, or a name that --dim or the top-level `dims` binds.
  std::int64_t number(const YamlNode& value, std::int64_t least, std::int64_t most, Unit unit = Unit::kCount);
  std::int64_t number(std::string_view key, std::int64_t least, std::int64_t most,
                      std::optional<std::int64_t> fallback = std::nullopt);

  template <class Enum>
  Enum choice(std::string_view key, std::span<const std::string_view> names,
              std::optional<Enum> fallback = std::nullopt) const {
    if (fallback && find(key) == nullptr) return *fallback;
    const YamlNode& value = node().at(key);
    return static_cast<Enum>(position_of(value.text(), names, std::string(key), value.place()));
  }

  /// From --dtype, or `dtype` inside or beside the mapping; FP64 by default.
  DataType dtype() const;
  /// A file that exists. A relative path starts at the workload's folder.
  std::string path(const YamlNode& value) const;
  /// Call it last: refuses --batch, --input, and a --dim that nothing used.
  void refuse_unused_options() const;

  /// The names that --dim can bind.
  static std::vector<std::string> dimension_names(const WorkloadText& text);

  /// Where `word` is in `names`, in any letter case.
  static int position_of(std::string_view word, std::span<const std::string_view> names,
                         const std::string& what, const std::string& place);

 private:
  YamlNode root_;
  std::string folder_;
  WorkloadOptions options_;
  std::string kind_;
  std::set<std::string> used_dims_;
};

}  // namespace swsim
