#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "models/config/config.h"
#include "models/config/quantity.h"

namespace swsim {

/// How a value is known.
struct Provenance {
  enum class Kind { kPublished, kAssumed, kFitted, kSet };
  Kind kind;
  std::string_view detail;  ///< the source, the reason, or what it was fitted to
  double low = 0;           ///< kFitted, on the SW26010: the plausible range, which calibration keeps to
  double high = 0;

  std::string_view status() const {
    constexpr std::string_view kNames[] = {"published", "assumed", "fitted", "set"};
    return kNames[static_cast<int>(kind)];
  }
};

struct Parameter {
  using Field = std::variant<int*, std::int64_t*, double*, bool*, Placement*>;

  std::string_view key;
  Field (*field)(Config&);
  Unit unit;
  double min;  ///< what the simulator accepts, in base units
  double max;
  std::string_view description;
  Provenance provenance;  ///< of the SW26010's value
  bool power_of_two = false;

  /// Those of energy and area do not.
  bool affects_time() const { return !key.starts_with("energy.") && !key.starts_with("area."); }
};

/// Every parameter, with those of one section together.
const std::vector<Parameter>& parameters();

}  // namespace swsim
