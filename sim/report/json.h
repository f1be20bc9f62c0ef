// Results as JSON, with the keys that docs/commands.md lists.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <boost/json/value_from.hpp>
#include <string>
#include <vector>

#include "sim/run/ranges.h"

namespace swsim {

inline constexpr int kResultFormat = 1;

template <class... Alternatives>
boost::json::value variant_json(const std::variant<Alternatives...>& variant) {
  return std::visit([](const auto& held) { return boost::json::value_from(held); }, variant);
}

/// Nested as in a configuration file, in base units, so that it can be passed to --config.
boost::json::object config_json(const Config& config);

/// As [low, high].
boost::json::array bounds_json(const Bounds& bounds);

/// The keys that say what ran.
boost::json::object result_json_head(const RunResult& result);

/// `explain` adds the compiler's reasons.
boost::json::object run_json(const RunResult& result, bool explain);

/// The keys of a result that need no simulation.
boost::json::object compile_json(const RunResult& planned, bool explain);

/// `runs` holds one result for each fusion level, lowest first.
boost::json::object compare_json(const std::vector<RunResult>& runs, bool explain);

/// Indented, valid UTF-8, with numbers as people write them. A number that is not finite becomes null.
std::string json_text(const boost::json::value& value);

}  // namespace swsim
