#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace swsim {

enum class Unit {
  kCount,
  kCycles,
  kBytes,
  kHertz,
  kTransfersPerSecond,
  kSeconds,
  kChoice,
  kJoules,
  kWatts,
  kVolts,
  kAmperes,
  kSquareMillimetres
};

/// The base unit's symbol, such as "B" or "Hz"; empty for a count or a choice.
std::string_view unit_symbol(Unit unit);

/// "64 KiB" in base units, or nothing if the text is no number with a suffix of this unit. A bare number is
/// in base units. Letter case does not matter, and KB is KiB.
std::optional<double> parse_quantity(std::string_view text, Unit unit);

/// Text that parse_quantity reads back as exactly `value`.
std::string format_quantity(double value, Unit unit);

}  // namespace swsim
