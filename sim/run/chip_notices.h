// What a reader must know about the chip, whatever ran on it.
#pragma once

#include <string>
#include <vector>

#include "models/config/config.h"

namespace swsim {

/// The share of a transaction's bursts that holds its data.
double burst_use(const Config& config);

std::vector<std::string> chip_notices(const Config& config);

}  // namespace swsim
