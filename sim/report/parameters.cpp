#include "sim/report/parameters.h"

#include <fmt/format.h>

#include "models/config/chips.h"
#include "sim/host/console.h"
#include "sim/report/json.h"
#include "sim/report/table.h"

namespace swsim {
namespace {

std::string ends_text(const std::vector<Setting>& ends) {
  return ends.empty() ? "" : fmt::format("{} to {}", ends[0].text, ends[1].text);
}

boost::json::value ends_json(const std::vector<Setting>& ends) {
  if (ends.empty()) return nullptr;
  return boost::json::array{variant_json(ends[0].value), variant_json(ends[1].value)};
}

boost::json::object parameter_json(const DescribedParameter& parameter) {
  return {{"key", parameter.setting.key},
          {"value", variant_json(parameter.setting.value)},
          {"unit", parameter.setting.unit},
          {"description", parameter.description},
          {"source", parameter.source},
          {"detail", parameter.detail},
          {"range", ends_json(parameter.range)},
          {"plausible", ends_json(parameter.plausible)},
          {"sw26010", variant_json(parameter.sw26010.value)}};
}

}  // namespace

std::string chip_text(const Config& config) {
  const std::vector<Setting> own = list_settings(config);
  const BuiltinChip& chip = nearest_chip(config);
  std::vector<std::string> changes;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i].value == chip.settings[i].value) continue;
    changes.push_back(
        fmt::format("{} {}{}", own[i].key, own[i].text, own[i].unit == "cycles" ? " cycles" : ""));
  }
  return changes.empty() ? chip.name : fmt::format("{} with {}", chip.name, fmt::join(changes, ", "));
}

std::string parameters_text(const std::vector<DescribedParameter>& parameters) {
  TextTable table("llllll");
  table.add({"Parameter", "value", "unit", "source", "range", "plausible"});
  for (const DescribedParameter& one : parameters) {
    table.add({one.setting.key, one.setting.text, one.setting.unit, one.source, ends_text(one.range),
               ends_text(one.plausible)});
  }
  return table.text();
}

std::string parameters_json(const std::vector<DescribedParameter>& parameters) {
  boost::json::array entries;
  for (const DescribedParameter& one : parameters) entries.push_back(parameter_json(one));
  return json_text({{"format", kResultFormat}, {"version", version()}, {"parameters", std::move(entries)}});
}

std::string sensitivity_text(const Sensitivity& study) {
  const RunResult& result = study.result;
  const auto change = [&](double seconds) {
    return fmt::format("{:+.1f}%", 100 * time_ratio(seconds, result.seconds()) - 100);
  };
  TextTable table("lllrrrr");
  table.add(
      {"Parameter", "source", "moved from", "time: at least", "at most", "speed-up: at least", "at most"});
  std::vector<std::string> idle;
  for (const ParameterEffect& effect : study.parameters) {
    const std::string& key = effect.parameter.setting.key;
    if (effect.seconds.low == effect.seconds.high && effect.speedup.low == effect.speedup.high) {
      idle.push_back(key);
      continue;
    }
    table.add({key, effect.parameter.source, ends_text({effect.ends[0].setting, effect.ends[1].setting}),
               change(effect.seconds.low), change(effect.seconds.high),
               fmt::format("{:.3f}x", effect.speedup.low), fmt::format("{:.3f}x", effect.speedup.high)});
  }
  std::string out = printable(fmt::format(
      "{}: batch {}, {}, fusion {}, {} mode\nTime {}, speed-up {:.3f}x over none. Each parameter moves "
      "alone.\n",
      result.request.workload, result.batch, name_of(result.dtype), name_of(result.request.compile.fusion),
      name_of(result.request.mode), time_text(result.seconds()), study.speedup));
  if (idle.size() < study.parameters.size()) out += '\n' + table.text();
  if (!idle.empty()) out += "\nNo effect\n" + wrapped_text(idle);
  if (!study.held.empty()) out += "\nSet, so not moved\n" + wrapped_text(study.held);
  return out;
}

std::string sensitivity_json(const Sensitivity& study) {
  boost::json::object out = result_json_head(study.result);
  out["seconds"] = study.result.seconds();
  out["speedup"] = study.speedup;
  out["held"] = boost::json::value_from(study.held);
  out["notices"] = boost::json::value_from(study.result.notices);
  boost::json::array entries;
  for (const ParameterEffect& effect : study.parameters) {
    boost::json::object entry = parameter_json(effect.parameter);
    entry["seconds"] = bounds_json(effect.seconds);
    entry["speedup"] = bounds_json(effect.speedup);
    boost::json::array& ends = entry["ends"].emplace_array();
    for (const ParameterEffect::End& end : effect.ends) {
      ends.push_back(boost::json::object{{"value", variant_json(end.setting.value)},
                                         {"text", end.setting.text},
                                         {"seconds", end.seconds},
                                         {"speedup", end.speedup}});
    }
    entries.push_back(std::move(entry));
  }
  out["parameters"] = std::move(entries);
  out["config"] = config_json(study.result.request.config);
  return json_text(out);
}

}  // namespace swsim
