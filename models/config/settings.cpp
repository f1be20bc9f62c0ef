#include "models/config/settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/config/chips.h"

namespace swsim {
namespace {

constexpr std::string_view kPlacementNames[] = {"interleaved", "private"};
constexpr std::string_view kTruthNames[] = {"false", "true"};

Setting read_setting(const Parameter& parameter, Config& config) {
  Setting setting{.key = std::string(parameter.key), .unit = std::string(unit_symbol(parameter.unit))};
  std::visit(
      [&]<class T>(T* field) {
        if constexpr (std::is_enum_v<T>) {
          setting.text = kPlacementNames[static_cast<int>(*field)];
          setting.value = setting.text;
        } else if constexpr (std::is_same_v<T, bool>) {
          setting.text = kTruthNames[*field ? 1 : 0];
          setting.value = *field;
        } else {
          setting.value = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>{*field};
          setting.text = format_quantity(static_cast<double>(*field), parameter.unit);
        }
      },
      parameter.field(config));
  return setting;
}

/// A key with a section left out, such as "ldm" or "cpe.fma", is many edits away from the one that is meant.
std::vector<std::string> keys_to_suggest(const std::string& wanted) {
  const std::string leaf = "." + wanted.substr(wanted.rfind('.') + 1);
  std::vector<std::string> all;
  std::vector<std::string> same_leaf;
  for (const Parameter& parameter : parameters()) {
    all.emplace_back(parameter.key);
    if (("." + all.back()).ends_with(leaf)) same_leaf.push_back(all.back());
  }
  return same_leaf.empty() ? all : same_leaf;
}

const Parameter& find_parameter(std::string_view key, const std::string& place) {
  const std::string wanted = lower_case(trim(key));
  for (const Parameter& parameter : parameters()) {
    if (parameter.key == wanted) return parameter;
  }
  for (const Parameter& parameter : parameters()) {
    if (parameter.key.starts_with(wanted + ".")) {
      throw InputError(
          place, fmt::format("'{}' is a section; set a key in it, such as '{}'", wanted, parameter.key));
    }
  }
  throw InputError(place, unknown_word("key", trim(key), keys_to_suggest(wanted)));
}

template <class T>
double parse_setting(const Parameter& parameter, std::string_view text, const std::string& place) {
  const auto refuse = [&](const std::string& wanted) {
    return InputError(place, fmt::format("{} must be {}, not {}", parameter.key, wanted, quoted_text(text)));
  };
  if (std::is_same_v<T, bool>) {
    const std::string word = lower_case(text);
    if (word == "true" || word == "yes" || word == "on" || word == "1") return 1;
    if (word == "false" || word == "no" || word == "off" || word == "0") return 0;
    throw refuse("true or false");
  }
  if (parameter.unit == Unit::kChoice) {
    const auto* name = std::find(std::begin(kPlacementNames), std::end(kPlacementNames), lower_case(text));
    if (name == std::end(kPlacementNames)) throw refuse("interleaved or private");
    return static_cast<double>(name - kPlacementNames);
  }
  const std::optional<double> value = parse_quantity(text, parameter.unit);
  if (!value || *value < parameter.min || *value > parameter.max) {
    throw refuse(fmt::format("from {} to {}{}", format_quantity(parameter.min, parameter.unit),
                             format_quantity(parameter.max, parameter.unit),
                             parameter.unit == Unit::kCycles ? " cycles" : ""));
  }
  if (std::is_integral_v<T> && *value != std::floor(*value)) throw refuse("a whole number");
  if (parameter.power_of_two && !std::has_single_bit(static_cast<std::uint64_t>(*value))) {
    throw refuse("a power of two");
  }
  return *value;
}

std::string describe(const Parameter& parameter, const Provenance& source) {
  if (source.kind == Provenance::Kind::kSet) return fmt::format("set {}", source.detail);
  if (source.kind != Provenance::Kind::kFitted) return fmt::format("{}: {}", source.status(), source.detail);
  if (source.low == source.high) return fmt::format("fitted to {}", source.detail);
  return fmt::format("fitted within [{}, {}] to {}", format_quantity(source.low, parameter.unit),
                     format_quantity(source.high, parameter.unit), source.detail);
}

}  // namespace

Setting setting_of(const Parameter& parameter, Config config) {
  return read_setting(parameter, config);
}

std::vector<Setting> list_settings(const Config& config) {
  Config copy = config;
  std::vector<Setting> settings;
  settings.reserve(parameters().size());
  for (const Parameter& parameter : parameters()) settings.push_back(read_setting(parameter, copy));
  return settings;
}

Setting apply_setting(Config& config, std::string_view key, std::string_view value,
                      const std::string& place) {
  const Parameter& parameter = find_parameter(key, place);
  std::visit(
      [&]<class T>(T* field) {
        const double number = parse_setting<T>(parameter, trim(value), place);
        if constexpr (std::is_enum_v<T>) {
          *field = static_cast<T>(static_cast<int>(number));
        } else {
          *field = static_cast<T>(number);
        }
      },
      parameter.field(config));
  return read_setting(parameter, config);
}

void check_config(const Config& config, const std::string& place) {
  const auto require = [&](bool holds, const char* cause) {
    if (!holds) throw InputError(place, cause);
  };
  const MemoryConfig& memory = config.memory;
  const MpeConfig& mpe = config.mpe;
  require(config.cpes() <= 16384, "core_groups x mesh.rows x mesh.columns is over the limit of 16384 CPEs");
  require(memory.row >= config.dma.transaction, "memory.row must be at least dma.transaction");
  require(memory.interleave >= config.dma.transaction, "memory.interleave must be at least dma.transaction");
  require(memory.timing.refi >= 2 * memory.timing.rfc,
          "memory.timing.refi must be at least twice memory.timing.rfc");
  const DramPower& dram = config.energy.dram;
  require(std::min({dram.idd0, dram.idd4r, dram.idd4w, dram.idd5}) >= std::max(dram.idd2n, dram.idd3n),
          "energy.dram.idd0, idd4r, idd4w and idd5 must be at least the idle currents, idd2n and idd3n");
  require(mpe.l1.size % (mpe.line * mpe.l1.ways) == 0,
          "mpe.l1.size must be a multiple of mpe.line x mpe.l1.ways");
  require(mpe.l2.size % (mpe.line * mpe.l2.ways) == 0,
          "mpe.l2.size must be a multiple of mpe.line x mpe.l2.ways");
}

std::string config_yaml(const Config& config) {
  const std::vector<Setting> settings = list_settings(config);
  const std::vector<Setting> sw26010 = list_settings(load_config());
  const std::vector<const Provenance*> sources = provenances(config);
  std::string yaml;
  std::vector<std::string_view> previous;
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const Parameter& parameter = parameters()[i];
    const std::vector<std::string_view> path = split(parameter.key, '.');
    std::size_t depth =
        std::mismatch(path.begin(), path.end(), previous.begin(), previous.end()).first - path.begin();
    for (; depth + 1 < path.size(); ++depth) yaml += fmt::format("{:{}}{}:\n", "", 2 * depth, path[depth]);
    const std::string entry = fmt::format("{:{}}{}: {}", "", 2 * depth, path.back(), settings[i].text);
    const std::string changed =
        settings[i].value == sw26010[i].value ? "" : fmt::format("; the SW26010 has {}", sw26010[i].text);
    yaml += fmt::format("{:<28} # {}{} ({}{})\n", entry, parameter.description,
                        parameter.unit == Unit::kCycles ? ", in cycles" : "",
                        describe(parameter, *sources[i]), changed);
    previous = path;
  }
  return yaml;
}

}  // namespace swsim
