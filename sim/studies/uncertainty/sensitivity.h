// Which of the parameters that are not known matter to a result: each is moved alone.
#pragma once

#include <string>
#include <vector>

#include "sim/run/ranges.h"
#include "sim/studies/uncertainty/plausible.h"
#include "sim/studies/uncertainty/variants.h"

namespace swsim {

struct ParameterEffect {
  struct End {
    Setting setting;
    double seconds = 0;
    double speedup = 1;
  };

  DescribedParameter parameter;
  std::vector<End> ends;  ///< at the least plausible value, and at the most
  Bounds seconds;         ///< over both ends and the value itself
  Bounds speedup;
};

struct Sensitivity {
  RunResult result;
  double speedup = 1;                       ///< over fusion level none
  std::vector<ParameterEffect> parameters;  ///< the widest `seconds` first
  std::vector<std::string> held;            ///< those that would have moved, had they not been set
};

/// Moves every fitted and assumed parameter, or those that `only` names by key, section or source. Throws
/// InputError if a name matches none.
Sensitivity sensitivity(Runnable& workload, const RunRequest& request, const StudyOptions& options = {},
                        const std::vector<std::string>& only = {});

}  // namespace swsim
