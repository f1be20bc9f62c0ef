// How well each parameter is known.
#pragma once

#include <string>
#include <vector>

#include "models/config/settings.h"

namespace swsim {

struct DescribedParameter {
  Setting setting;
  Setting sw26010;
  std::string description;
  std::string source;          ///< "published", "assumed", "fitted" or "set"
  std::string detail;          ///< the publication, the reason, or what it was fitted to
  std::vector<Setting> range;  ///< the least and the most that the simulator accepts
  /// The least and the most that the SW26010 may have; empty if published, or if the source is not that
  /// chip's.
  std::vector<Setting> plausible;
  bool affects_time = true;
};

/// In the order of list_settings.
std::vector<DescribedParameter> describe_parameters(const Config& config);

}  // namespace swsim
