#include "sim/run/utilisation.h"

#include <algorithm>

#include "sim/run/result.h"

namespace swsim {

std::vector<Utilisation> utilisation(const Config& config, const LaunchResult& result) {
  std::vector<Utilisation> all;
  const auto add = [&](std::string_view resource, Cycles busy, double units) {
    const double capacity = static_cast<double>(result.cycles) * units;
    // What fast mode estimates for a saturated resource can lie a little above 1.
    all.push_back({resource, capacity > 0 ? std::min(static_cast<double>(busy) / capacity, 1.0) : 0});
  };
  for (const StatisticInfo& info : statistics_registry()) {
    if (!info.resource.name.empty())
      add(info.resource.name, result.statistics[info], info.resource.units(config));
  }
  // The whole chip waits for these.
  add("launch", cycles_of(result.breakdown, Cause::kLaunch), 1);
  add("mpe", cycles_of(result.breakdown, Cause::kMpe), 1);
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.resource < b.resource; });
  return all;
}

std::vector<Utilisation> busiest(const Config& config, const LaunchResult& result) {
  std::vector<Utilisation> busy = utilisation(config, result);
  std::erase_if(busy, [](const Utilisation& one) { return one.share == 0; });
  std::stable_sort(busy.begin(), busy.end(), [](const auto& a, const auto& b) { return a.share > b.share; });
  return busy;
}

std::string_view bottleneck(const Config& config, const LaunchResult& result) {
  const std::vector<Utilisation> busy = busiest(config, result);
  return busy.empty() ? "" : busy.front().resource;
}

}  // namespace swsim
