// Simulated beside measured, for a terminal and as JSON.
#pragma once

#include <string>
#include <vector>

#include "sim/studies/validate/validate.h"

namespace swsim {

/// Every point, set by set, and then each set's errors. `chip` is from chip_text.
std::string validation_text(const std::vector<ValidationSet>& sets, const std::string& chip = "sw26010");

std::string validation_json(const std::vector<ValidationSet>& sets, const Config& config, Mode mode);

}  // namespace swsim
