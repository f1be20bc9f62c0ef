#include "sim/studies/uncertainty/sensitivity.h"

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/run/run.h"

namespace swsim {
namespace {

bool is_named(const DescribedParameter& parameter, const std::string& name) {
  const std::string word = lower_case(name);
  return word == parameter.source || (parameter.setting.key + ".").starts_with(word + ".");
}

/// As the SW26010 has them, since any other value is held.
std::vector<DescribedParameter> chosen_parameters(const std::vector<std::string>& only) {
  std::vector<DescribedParameter> all = describe_parameters(load_config());
  std::erase_if(all, [](const DescribedParameter& one) { return !one.affects_time; });
  std::vector<std::string> words = {"fitted", "assumed"};
  for (const DescribedParameter& one : all) words.push_back(one.setting.key);
  for (const std::string& name : only) {
    const auto named = [&](const DescribedParameter& one) { return is_named(one, name); };
    if (std::ranges::none_of(all, named)) throw InputError("--only", unknown_word("key", name, words));
    if (std::ranges::none_of(all, [&](const auto& one) { return named(one) && !one.plausible.empty(); }))
      throw InputError("--only " + name, "a published parameter is not moved; a sweep can do that");
  }
  std::erase_if(all, [&](const DescribedParameter& one) {
    const auto names_it = [&](const std::string& name) { return is_named(one, name); };
    return one.plausible.empty() || one.plausible[0].value == one.plausible[1].value ||
           (!only.empty() && std::ranges::none_of(only, names_it));
  });
  return all;
}

void widen_to(Bounds& bounds, double value) {
  bounds = {std::min(bounds.low, value), std::max(bounds.high, value)};
}

}  // namespace

Sensitivity sensitivity(Runnable& workload, const RunRequest& request, const StudyOptions& options,
                        const std::vector<std::string>& only) {
  const std::vector<std::string> held = held_keys(request.config, options.held);
  Sensitivity out;
  std::vector<Config> chips = {request.config};
  for (DescribedParameter& parameter : chosen_parameters(only)) {
    if (std::ranges::count(held, parameter.setting.key) > 0) {
      out.held.push_back(parameter.setting.key);
      continue;
    }
    ParameterEffect& effect = out.parameters.emplace_back();
    for (const Setting& end : parameter.plausible) {
      chips.push_back(varied_config(request.config, {end}, {}));
      // An end that contradicts another parameter was not taken.
      for (Setting& taken : list_settings(chips.back())) {
        if (taken.key == end.key) effect.ends.push_back({std::move(taken)});
      }
    }
    effect.parameter = std::move(parameter);
  }

  out.result = run(workload, request);
  std::vector<RunRequest> levels = {request};
  if (request.compile.fusion != Fusion::kNone) {
    levels.push_back(request);
    levels.back().compile = {.fusion = Fusion::kNone, .cuts = request.compile.cuts};
  }
  const std::vector<std::vector<double>> seconds = seconds_on_chips(workload, levels, chips, options);
  const auto speedup_on = [&](std::size_t chip) {
    return time_ratio(seconds.back()[chip], seconds[0][chip]);
  };
  out.speedup = speedup_on(0);
  std::size_t chip = 0;
  for (ParameterEffect& effect : out.parameters) {
    effect.seconds = {seconds[0][0], seconds[0][0]};
    effect.speedup = {out.speedup, out.speedup};
    for (ParameterEffect::End& end : effect.ends) {
      end.seconds = seconds[0][++chip];
      end.speedup = speedup_on(chip);
      widen_to(effect.seconds, end.seconds);
      widen_to(effect.speedup, end.speedup);
    }
  }
  std::ranges::stable_sort(out.parameters, std::greater{}, [](const ParameterEffect& effect) {
    return std::pair{effect.seconds.high - effect.seconds.low, effect.speedup.high - effect.speedup.low};
  });
  return out;
}

}  // namespace swsim
