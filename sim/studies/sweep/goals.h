// What a sweep's points are judged by: its `limits` and its `pareto` keys.
#pragma once

#include <string>
#include <vector>

#include "models/base/yaml.h"

namespace swsim {

struct Limit {
  std::string key;  ///< a column of results.csv
  double most = 0;  ///< in base units
  std::string place;
};

struct Objective {
  std::string key;  ///< a column of results.csv
  bool maximise = false;
  std::string place;
};

/// Both throw InputError. The table checks that the keys are columns.
std::vector<Limit> read_limits(const YamlNode& node);
std::vector<Objective> read_objectives(const YamlNode& node);

/// For each point, whether no other costs less in one respect and no more in the rest.
std::vector<bool> pareto_front(const std::vector<std::vector<double>>& costs);

}  // namespace swsim
