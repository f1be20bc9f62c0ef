#include "sim/studies/sweep/goals.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/base/text.h"
#include "sim/studies/sweep/range.h"

namespace swsim {
namespace {

Unit unit_of_column(const std::string& key) {
  if (key.starts_with("seconds")) return Unit::kSeconds;
  if (key.starts_with("joules")) return Unit::kJoules;
  if (key == "watts") return Unit::kWatts;
  if (key == "area_mm2") return Unit::kSquareMillimetres;
  return key.ends_with("bytes") ? Unit::kBytes : unit_of_key(key);
}

/// What a limit must be. Rates and counts take no suffix.
std::string wanted_number(std::string key) {
  if (const std::string_view symbol = unit_symbol(unit_of_column(key)); !symbol.empty())
    return fmt::format("a number in {}", symbol);
  if (key.ends_with("bytes_per_second")) return "a bare number of bytes per second, such as 100e9";
  if (key.ends_with("gflops")) return "a bare number of GFLOPS";
  if (key.ends_with("cycles")) return "a bare number of cycles";
  if (!key.ends_with("_per_second")) return "a bare number";
  std::ranges::replace(key, '_', ' ');
  return "a bare number of " + key;
}

bool more_is_better(std::string_view key) {
  return key.starts_with("speedup") || key.ends_with("gflops") || key.ends_with("_per_second");
}

}  // namespace

std::vector<Limit> read_limits(const YamlNode& node) {
  std::vector<Limit> limits;
  for (const YamlNode& entry : node.map()) {
    const std::optional<double> most = parse_quantity(entry.text(), unit_of_column(lower_case(entry.key)));
    if (!most) {
      entry.fail(fmt::format("the limit of {} must be {}, not {}", quoted_text(entry.key),
                             wanted_number(lower_case(entry.key)), quoted_text(entry.text())));
    }
    limits.push_back({entry.key, *most, entry.place()});
  }
  return limits;
}

std::vector<Objective> read_objectives(const YamlNode& node) {
  std::vector<Objective> objectives;
  for (const YamlNode& entry : node.is_scalar() ? std::vector{node} : node.children) {
    const std::string word = lower_case(entry.text());
    if (node.is_map() && word != "min" && word != "max")
      entry.fail("expected min or max, not " + quoted_text(entry.text()));
    objectives.push_back(node.is_map() ? Objective{entry.key, word == "max", entry.place()}
                                       : Objective{entry.text(), more_is_better(word), entry.place()});
  }
  if (objectives.empty()) node.fail("name the results to trade off, as in [seconds, joules]");
  return objectives;
}

std::vector<bool> pareto_front(const std::vector<std::vector<double>>& costs) {
  std::vector<std::size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return costs[a] < costs[b]; });

  // In this order a point can be beaten only by one that is already on the front.
  std::vector<bool> on_front(costs.size());
  std::vector<const std::vector<double>*> front;
  for (const std::size_t point : order) {
    const std::vector<double>& own = costs[point];
    const auto beats = [&](const std::vector<double>* other) {
      return std::equal(other->begin(), other->end(), own.begin(), std::less_equal());
    };
    const bool repeats = !front.empty() && *front.back() == own;
    // With two costs the last of the front has the least second one.
    const auto first = own.size() <= 2 && !front.empty() ? front.end() - 1 : front.begin();
    on_front[point] = repeats || std::none_of(first, front.end(), beats);
    if (on_front[point] && !repeats) front.push_back(&own);
  }
  return on_front;
}

}  // namespace swsim
