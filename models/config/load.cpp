#include <fmt/core.h>
#include <unistd.h>

#include <map>
#include <span>

#include "models/base/embedded.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "models/config/chips.h"
#include "models/config/settings.h"

namespace swsim {

std::span<const EmbeddedFile> embedded_configs();

namespace {

constexpr int kMaxExtends = 16;

std::string config_name(const EmbeddedFile& file) {
  return std::string(file.name.substr(0, file.name.rfind('.')));
}

/// `named_at` is the `extends` that asks for it, or null on the command line.
YamlNode read_config(const std::string& name, const YamlNode* named_at) {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : embedded_configs()) {
    names.push_back(config_name(file));
    if (names.back() == lower_case(name)) return parse_yaml(file.contents, names.back());
  }
  const bool relative = named_at != nullptr && !name.starts_with('/');
  const std::string path = relative ? named_at->file->substr(0, named_at->file->rfind('/') + 1) + name : name;
  if (access(path.c_str(), F_OK) == 0) return load_yaml(path);
  const std::string cause = fmt::format(
      "no such file or built-in configuration; the nearest built-in is '{}'", nearest_word(name, names));
  if (named_at) named_at->fail(fmt::format("cannot extend {}: {}", quoted_text(path), cause));
  throw InputError(path, cause);
}

/// `lines` holds the keys that this file has set, since nested and dotted keys can name the same one.
void apply_entry(Config& config, const YamlNode& entry, const std::string& key,
                 std::map<std::string, int>& lines) {
  if (entry.is_map()) {
    for (const YamlNode& child : entry.children) apply_entry(config, child, key + "." + child.key, lines);
    return;
  }
  if (entry.is_list()) entry.fail(quoted_text(key) + " takes one value here; lists belong in a sweep file");
  const Setting setting = apply_setting(config, key, entry.scalar, entry.place());
  if (const auto [first, fresh] = lines.emplace(setting.key, entry.line); !fresh) {
    entry.fail(fmt::format("key '{}' is already given on line {}", setting.key, first->second));
  }
}

Config resolve(const std::string& name, const YamlNode* named_at, int depth, std::vector<std::string>& keys);

/// Adds the keys that it sets to `keys`, except for the default configuration.
Config resolve_anew(const std::string& name, const YamlNode* named_at, int depth,
                    std::vector<std::string>& keys) {
  const YamlNode root = read_config(name, named_at);
  const YamlNode* base = root.find("extends");
  Config config{};
  if (base) {
    if (depth == kMaxExtends) {
      base->fail(fmt::format("'extends' goes round in a circle, or through more than {} files", kMaxExtends));
    }
    config = resolve(base->text(), base, depth + 1, keys);
  } else if (lower_case(name) != kDefaultConfig) {
    config = resolve(kDefaultConfig, nullptr, depth, keys);
  }
  std::map<std::string, int> lines;
  for (const YamlNode& entry : root.map()) {
    if (&entry == base) continue;
    // `extends` is no parameter, so apply_setting would not suggest it.
    if (lower_case(entry.key).starts_with("ex")) entry.fail(unknown_word("key", entry.key, {"extends"}));
    apply_entry(config, entry, entry.key, lines);
  }
  if (lower_case(name) != kDefaultConfig) {
    for (const auto& line : lines) keys.push_back(line.first);
  }
  return config;
}

/// Every configuration starts from the default one, which is read once.
Config resolve(const std::string& name, const YamlNode* named_at, int depth, std::vector<std::string>& keys) {
  if (lower_case(name) != kDefaultConfig) return resolve_anew(name, named_at, depth, keys);
  static const Config usual = resolve_anew(name, named_at, depth, keys);
  return usual;
}

Config resolve_with_overrides(const std::string& name_or_file, const std::vector<std::string>& overrides,
                              std::vector<std::string>& keys) {
  Config config = resolve(name_or_file, nullptr, 0, keys);
  for (const std::string& setting : overrides) {
    const std::string place = "--set " + quoted_text(setting);
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw InputError(place, "expected KEY=VALUE, such as cpe.ldm=128KiB");
    keys.push_back(apply_setting(config, setting.substr(0, equals), setting.substr(equals + 1), place).key);
  }
  check_config(config, overrides.empty() ? name_or_file : name_or_file + " with --set");
  return config;
}

}  // namespace

Config load_config(const std::string& name_or_file, const std::vector<std::string>& overrides) {
  std::vector<std::string> keys;
  return resolve_with_overrides(name_or_file, overrides, keys);
}

std::vector<std::string> keys_set_by(const std::string& name_or_file,
                                     const std::vector<std::string>& overrides) {
  std::vector<std::string> keys;
  resolve_with_overrides(name_or_file, overrides, keys);
  return keys;
}

std::vector<BuiltinConfig> builtin_configs() {
  std::vector<BuiltinConfig> configs;
  for (const EmbeddedFile& file : embedded_configs()) {
    const std::string_view title = file.contents.substr(0, file.contents.find('\n'));
    configs.push_back({config_name(file), std::string(title.starts_with('#') ? trim(title.substr(1)) : "")});
  }
  return configs;
}

}  // namespace swsim
