// The built-in networks that are too repetitive to write in YAML.
#pragma once

#include <vector>

#include "sim/graph/import/model.h"

namespace swsim {

struct Network {
  const char* name;
  const char* description;
  /// The model comes with its name. Most leave the sizes that the user gave to be bound later.
  void (*describe)(Model&, const Dims& given);
};

const std::vector<Network>& builtin_networks();

}  // namespace swsim
