// The built-in networks that are too repetitive to write in YAML.
#pragma once

#include <vector>

#include "sim/graph/import/model.h"

namespace swsim {

struct Network {
  const char* name;
  const char* description;
  void (*describe)(Model&);
};

const std::vector<Network>& builtin_networks();

}  // namespace swsim
