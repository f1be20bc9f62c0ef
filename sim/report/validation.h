// Simulated beside measured, for a terminal and as JSON.
#pragma once

#include <string>
#include <vector>

#include "sim/studies/validate/validate.h"

namespace swsim {

/// Every point, set by set, and then each set's errors.
std::string validation_text(const std::vector<ValidationSet>& sets);

std::string validation_json(const std::vector<ValidationSet>& sets, const Config& config, Mode mode);

}  // namespace swsim
