#include "sim/report/validation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sim/report/json.h"
#include "sim/report/table.h"

namespace swsim {
namespace {

namespace json = boost::json;

json::object point_json(const ValidationPoint& point) {
  json::object parameters;
  for (const auto& [name, value] : point.parameters) parameters[name] = variant_json(value);
  return {{"label", point.label},
          {"parameters", std::move(parameters)},
          {"measured", point.measured},
          {"simulated", point.simulated},
          {"scored", point.scored}};
}

/// Null if the set has no scored point, and so no errors.
const ValidationPoint* worst_point(const ValidationSet& set) {
  const ValidationPoint* worst = nullptr;
  for (const ValidationPoint& point : set.points) {
    if (point.scored && (worst == nullptr || std::abs(point.error()) > std::abs(worst->error())))
      worst = &point;
  }
  return worst;
}

void add_errors(TextTable& table, const ValidationSet& set) {
  const auto scored = std::ranges::count(set.points, true, &ValidationPoint::scored);
  const std::string points = fmt::format("{} of {}", scored, set.points.size() + set.skipped.size());
  const ValidationPoint* worst = worst_point(set);
  if (worst == nullptr) return table.add({set.name, points, "-", "-"});
  table.add({set.name, points, share_text(set.mean_error, 1), share_text(set.worst_error, 1), worst->label});
}

std::string caveats_text(const std::vector<ValidationSet>& sets, const std::string& chip) {
  std::string out;
  if (chip != "sw26010") out += fmt::format("The simulated chip is not the default one, but {}.\n", chip);
  std::size_t skipped = 0;
  for (const ValidationSet& set : sets) skipped += set.skipped.size();
  if (skipped > 0) out += fmt::format("Points skipped because they do not fit this chip: {}.\n", skipped);
  return out.empty() ? out : '\n' + out;
}

void add_ratios(TextTable& table, const ValidationSet& set) {
  if (set.points.empty()) return table.add({set.name, "0", "-", "-", "-"});
  const auto [lowest, highest] = std::ranges::minmax(set.points, {}, &ValidationPoint::error);
  double sum = 0;
  for (const ValidationPoint& point : set.points) sum += point.error();
  const auto ratio = [](double difference) { return fmt::format("{:.2f}", 1 + difference); };
  table.add({set.name, std::to_string(set.points.size()), ratio(lowest.error()),
             ratio(sum / static_cast<double>(set.points.size())), ratio(highest.error())});
}

}  // namespace

std::string validation_text(const std::vector<ValidationSet>& sets, const std::string& chip) {
  std::string out;
  TextTable summary("lrrrl");
  summary.add({"Set", "scored points", "mean error", "worst error", "worst point"});
  TextTable references("lrrrr");
  references.add({"Our compiler over others' code", "points", "lowest", "mean", "highest"});
  for (const ValidationSet& set : sets) {
    TextTable table("lrrrl");
    table.add({fmt::format("{}: {}", set.name, set.source)});
    table.add({"  in " + set.unit, "measured", set.reference ? "our compiler" : "simulated",
               set.reference ? "difference" : "error"});
    for (const ValidationPoint& point : set.points) {
      table.add({"  " + point.label, fmt::format("{:.5g}", point.measured),
                 fmt::format("{:.5g}", point.simulated), fmt::format("{:+.1f}%", 100 * point.error()),
                 point.scored ? "" : "not scored"});
    }
    out += table.text() + '\n';
    if (set.reference) {
      add_ratios(references, set);
    } else {
      add_errors(summary, set);
    }
  }
  const auto count = std::ranges::count(sets, true, &ValidationSet::reference);
  if (count > 0) out += references.text() + (count < std::ssize(sets) ? "\n" : "");
  if (count < std::ssize(sets)) out += summary.text();
  return out + caveats_text(sets, chip);
}

std::string validation_json(const std::vector<ValidationSet>& sets, const Config& config, Mode mode) {
  json::array all;
  for (const ValidationSet& set : sets) {
    json::array points;
    for (const ValidationPoint& point : set.points) points.push_back(point_json(point));
    const ValidationPoint* worst = worst_point(set);
    all.push_back(json::object{{"name", set.name},
                               {"source", set.source},
                               {"unit", set.unit},
                               {"reference", set.reference},
                               {"mean_error", worst ? json::value(set.mean_error) : nullptr},
                               {"worst_error", worst ? json::value(set.worst_error) : nullptr},
                               {"worst_point", worst ? json::value(worst->label) : nullptr},
                               {"skipped", json::array(set.skipped.begin(), set.skipped.end())},
                               {"points", std::move(points)}});
  }
  return json_text({{"format", kResultFormat},
                    {"version", version()},
                    {"mode", name_of(mode)},
                    {"sets", std::move(all)},
                    {"config", config_json(config)}});
}

}  // namespace swsim
