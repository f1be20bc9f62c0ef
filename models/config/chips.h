// The built-in chips: which one a configuration is a variant of, and how each of its values is known.
#pragma once

#include <string>
#include <vector>

#include "models/config/parameters.h"
#include "models/config/settings.h"

namespace swsim {

inline constexpr const char* kDefaultConfig = "sw26010";

struct BuiltinChip {
  std::string name;
  Config config;
  std::vector<Setting> settings;
};

/// The one that differs from `config` in the fewest parameters.
const BuiltinChip& nearest_chip(const Config& config);

/// How each value of `config` is known, in the order of parameters(). A value that the nearest chip does not
/// have is the user's, and has no source.
std::vector<const Provenance*> provenances(const Config& config);

}  // namespace swsim
