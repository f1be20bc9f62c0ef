// A sweep's list given as {from, to, step} or {from, to, times}.
#pragma once

#include <string>
#include <vector>

#include "models/base/yaml.h"
#include "models/config/quantity.h"

namespace swsim {

/// A parameter's unit. Any other key counts things.
Unit unit_of_key(const std::string& key);

bool is_range(const YamlNode& node);

/// The values as a user would type them, `to` included if a step lands on it. Throws InputError.
std::vector<std::string> range_values(const YamlNode& range, Unit unit);

}  // namespace swsim
