// Parameter sets that fit the measurements about equally well. scripts/calibrate.py writes the built-in one.
#pragma once

#include <string>
#include <vector>

#include "models/config/settings.h"

namespace swsim {

struct Ensemble {
  double widening = 1;          ///< the factor for a time's cross-validated error
  double speedup_widening = 1;  ///< and for that of a ratio of two times
  std::vector<std::vector<Setting>> members;
};

/// A YAML file; for an empty path, the built-in ensemble. Throws InputError.
Ensemble load_ensemble(const std::string& path = "");

}  // namespace swsim
