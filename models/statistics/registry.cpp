#include "models/statistics/registry.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace swsim {
namespace {

std::vector<StatisticInfo>& registered() {
  static std::vector<StatisticInfo> all;
  return all;
}

std::vector<StatisticInfo>::iterator place_of(std::string_view name) {
  return std::partition_point(registered().begin(), registered().end(),
                              [&](const StatisticInfo& info) { return info.name < name; });
}

}  // namespace

const std::vector<StatisticInfo>& statistics_registry() {
  return registered();
}

int register_statistic(StatisticInfo info) {
  const auto place = place_of(info.name);
  if (place != registered().end() && place->name == info.name)
    throw std::logic_error("two statistics are called " + std::string(info.name));
  info.slot = static_cast<int>(std::count_if(registered().begin(), registered().end(),
                                             [&](const auto& other) { return other.keeper == info.keeper; }));
  if (info.slot == kMostStatistics) throw std::logic_error("there are more statistics than kMostStatistics");
  registered().insert(place, info);
  return info.slot;
}

std::int64_t Statistics::operator[](std::string_view name) const {
  const auto place = place_of(name);
  if (place == registered().end() || place->name != name)
    throw std::out_of_range("no statistic is called " + std::string(name));
  return (*this)[*place];
}

}  // namespace swsim
