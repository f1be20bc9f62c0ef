// The chip's parameters, and a result's sensitivity to them, for a terminal and as JSON.
#pragma once

#include <string>
#include <vector>

#include "sim/studies/uncertainty/sensitivity.h"

namespace swsim {

/// The nearest built-in chip and all that differs from it, as in "sw26010 with cpe.ldm 16 KiB".
std::string chip_text(const Config& config);

std::string parameters_text(const std::vector<DescribedParameter>& parameters);
std::string parameters_json(const std::vector<DescribedParameter>& parameters);

std::string sensitivity_text(const Sensitivity& study);
std::string sensitivity_json(const Sensitivity& study);

}  // namespace swsim
