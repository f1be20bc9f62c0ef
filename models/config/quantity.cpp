#include "models/config/quantity.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/text.h"

namespace swsim {
namespace {

struct Suffix {
  Unit unit;
  std::string_view text;
  int decimal = 0;  ///< power of ten
  int binary = 0;   ///< power of two
  bool printed = true;
};

// Within a unit, the printed ones go from large to small.
constexpr Suffix kSuffixes[] = {
    {Unit::kBytes, "TiB", 0, 40},
    {Unit::kBytes, "GiB", 0, 30},
    {Unit::kBytes, "MiB", 0, 20},
    {Unit::kBytes, "KiB", 0, 10},
    {Unit::kBytes, "B"},
    {Unit::kBytes, "TB", 0, 40, false},
    {Unit::kBytes, "GB", 0, 30, false},
    {Unit::kBytes, "MB", 0, 20, false},
    {Unit::kBytes, "KB", 0, 10, false},
    {Unit::kBytes, "M", 0, 20, false},
    {Unit::kBytes, "K", 0, 10, false},
    {Unit::kBytes, "bytes", 0, 0, false},
    {Unit::kCycles, "cycles", 0, 0, false},
    {Unit::kCycles, "cycle", 0, 0, false},
    {Unit::kHertz, "GHz", 9},
    {Unit::kHertz, "MHz", 6},
    {Unit::kHertz, "kHz", 3},
    {Unit::kHertz, "Hz"},
    {Unit::kTransfersPerSecond, "MT/s", 6},
    {Unit::kTransfersPerSecond, "T/s"},
    {Unit::kTransfersPerSecond, "GT/s", 9, 0, false},
    {Unit::kSeconds, "s"},
    {Unit::kSeconds, "ms", -3},
    {Unit::kSeconds, "us", -6},
    {Unit::kSeconds, "ns", -9},
    {Unit::kSeconds, "ps", -12, 0, false},
    {Unit::kSeconds, "\xC2\xB5s", -6, 0, false},
    {Unit::kJoules, "J"},
    {Unit::kJoules, "mJ", -3, 0, false},
    {Unit::kJoules, "uJ", -6, 0, false},
    {Unit::kJoules, "nJ", -9},
    {Unit::kJoules, "pJ", -12},
    {Unit::kJoules, "fJ", -15, 0, false},
    {Unit::kWatts, "W"},
    {Unit::kWatts, "mW", -3},
    {Unit::kVolts, "V"},
    {Unit::kVolts, "mV", -3, 0, false},
    {Unit::kAmperes, "A"},
    {Unit::kAmperes, "mA", -3},
    {Unit::kSquareMillimetres, "mm2"},
    {Unit::kSquareMillimetres, "mm\xC2\xB2", 0, 0, false},
    {Unit::kSquareMillimetres, "um2", -6, 0, false},
};

/// These are printed with a number below 1 too.
constexpr std::string_view kSmallest[] = {"B", "ns", "pJ", "mW", "V", "mA", "mm2"};

/// Scales through the decimal text, so that "1.45 GHz" and "1450 MHz" are the same double.
double scale(double number, const Suffix& suffix) {
  const auto scaled = parse_real(fmt::format("{}e{}", number, suffix.decimal));
  return std::ldexp(scaled.value_or(number * std::pow(10.0, suffix.decimal)), suffix.binary);
}

}  // namespace

std::string_view unit_symbol(Unit unit) {
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit == unit && suffix.decimal == 0 && suffix.binary == 0) return suffix.text;
  }
  return "";
}

std::optional<double> parse_quantity(std::string_view text, Unit unit) {
  if (const auto bare = parse_real(text)) return bare;
  const std::string lower = lower_case(trim(text));
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit != unit || !lower.ends_with(lower_case(suffix.text))) continue;
    const std::string_view digits = std::string_view(lower).substr(0, lower.size() - suffix.text.size());
    if (const auto number = parse_real(digits)) return scale(*number, suffix);
  }
  return std::nullopt;
}

std::string format_quantity(double value, Unit unit) {
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit != unit || !suffix.printed) continue;
    const double number = value / scale(1, suffix);
    const bool smallest = std::ranges::count(kSmallest, suffix.text) > 0;
    if ((number < 1 && !smallest) || (suffix.binary != 0 && number != std::floor(number))) continue;
    std::string text = fmt::format("{:.12g} {}", number, suffix.text);
    if (parse_quantity(text, unit) == value) return text;
  }
  return fmt::format("{}", value);
}

}  // namespace swsim
