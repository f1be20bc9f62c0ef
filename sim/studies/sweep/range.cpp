#include "sim/studies/sweep/range.h"

#include <fmt/core.h>

#include <cmath>

#include "models/base/text.h"
#include "models/config/parameters.h"
#include "sim/studies/sweep/sweep_file.h"

namespace swsim {
namespace {

double quantity_in(const YamlNode& node, Unit unit) {
  const std::optional<double> value = parse_quantity(node.text(), unit);
  const std::string_view symbol = unit_symbol(unit);
  if (!value) {
    node.fail(fmt::format("'{}' must be a number{}{}, not {}", node.key, symbol.empty() ? "" : " of ", symbol,
                          quoted_text(node.text())));
  }
  return *value;
}

}  // namespace

Unit unit_of_key(const std::string& key) {
  const std::string lower = lower_case(key);
  for (const Parameter& parameter : parameters()) {
    if (parameter.key == lower) return parameter.unit;
  }
  return Unit::kCount;
}

bool is_range(const YamlNode& node) {
  return node.is_map() && (node.find("from") || node.find("to") || node.find("step") || node.find("times"));
}

std::vector<std::string> range_values(const YamlNode& range, Unit unit) {
  range.allow_keys({"from", "to", "step", "times"});
  const YamlNode* times = range.find("times");
  if ((times == nullptr) == (range.find("step") == nullptr))
    range.fail("a range needs either 'step' or 'times'");
  const double from = quantity_in(range.at("from"), unit);
  const double to = quantity_in(range.at("to"), unit);
  const double by = times ? quantity_in(*times, Unit::kCount) : quantity_in(range.at("step"), unit);
  const double steps = times ? std::log(to / from) / std::log(by) : (to - from) / by;
  if (!std::isfinite(steps) || steps < 0 || (times && by <= 0))
    range.fail(fmt::format("this '{}' never leads from 'from' to 'to'", times ? "times" : "step"));

  // The tolerance and the twelve digits undo rounding, as in 0.1 + 2 x 0.1.
  const double count = std::floor(steps + 1e-9) + 1;
  if (count > kMaxSweepPoints)
    range.fail(fmt::format("this range has {} values, and the limit is {} points", count, kMaxSweepPoints));
  std::vector<std::string> values(static_cast<std::size_t>(count));
  for (int i = 0; i < std::ssize(values); ++i) {
    const double value = times ? from * std::pow(by, i) : from + by * i;
    values[i] = format_quantity(std::stod(fmt::format("{:.12g}", value)), unit);
  }
  return values;
}

}  // namespace swsim
