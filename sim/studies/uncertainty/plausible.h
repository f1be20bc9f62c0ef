// How well each parameter is known.
#pragma once

#include <string>
#include <vector>

#include "models/config/settings.h"

namespace swsim {

struct DescribedParameter {
  Setting setting;
  Setting sw26010;  ///< the value that `source` and `plausible` are about
  std::string description;
  std::string source;              ///< "published", "assumed" or "fitted"
  std::string detail;              ///< the publication, the reason, or what it was fitted to
  std::vector<Setting> range;      ///< the least and the most that the simulator accepts
  std::vector<Setting> plausible;  ///< the least and the most that silicon may have; empty if published
  bool affects_time = true;
};

/// In the order of list_settings.
std::vector<DescribedParameter> describe_parameters(const Config& config);

}  // namespace swsim
