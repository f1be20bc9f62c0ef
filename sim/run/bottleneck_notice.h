// Says why a better part did not make a faster chip.
#pragma once

#include <optional>
#include <string>

#include "sim/run/result.h"

namespace swsim {

/// If `config` improves on `base` in parameters whose resources were much less busy than the bottleneck: a
/// notice that names them, the bottleneck and its keys. It needs no run on `base`.
std::optional<std::string> bottleneck_notice(const Config& base, const Config& config,
                                             const LaunchResult& total);

/// The same, against the built-in chip that differs from `config` in the fewest parameters.
std::optional<std::string> bottleneck_notice(const Config& config, const LaunchResult& total);

/// Adds that to the result's notices, and returns it.
std::optional<std::string> add_bottleneck_notice(RunResult& result);

}  // namespace swsim
