// A configuration by key: for the command line, results and sweeps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "models/config/config.h"

namespace swsim {

/// One parameter's value.
struct Setting {
  using Value = std::variant<std::int64_t, double, std::string, bool>;

  std::string key;   ///< such as "cpe.ldm"
  Value value;       ///< in base units: 65536
  std::string unit;  ///< the base unit, or empty: "B"
  std::string text;  ///< for people, and as apply_setting takes it: "64 KiB"
};

struct Parameter;
Setting setting_of(const Parameter& parameter, Config config);

/// Every parameter, in a fixed order.
std::vector<Setting> list_settings(const Config& config);

/// Sets one parameter from text such as "128KiB", and returns it with its key as list_settings spells it.
/// Throws InputError at `place` for an unknown key or a value out of range. Call check_config after the last.
Setting apply_setting(Config& config, std::string_view key, std::string_view value, const std::string& place);

/// Throws InputError at `place` if parameters contradict each other. load_config calls it.
void check_config(const Config& config, const std::string& place);

/// The keys that load_config would take from anywhere but the built-in sw26010, whatever their values.
std::vector<std::string> keys_set_by(const std::string& name_or_file,
                                     const std::vector<std::string>& overrides = {});

/// YAML that load_config reads back to the same configuration, with meanings and sources in comments.
std::string config_yaml(const Config& config);

struct BuiltinConfig {
  std::string name;
  std::string description;
};
std::vector<BuiltinConfig> builtin_configs();

}  // namespace swsim
