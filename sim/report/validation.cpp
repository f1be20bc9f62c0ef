#include "sim/report/validation.h"

#include <fmt/core.h>

#include <algorithm>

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

void add_ratios(TextTable& table, const ValidationSet& set) {
  if (set.points.empty()) return;
  const auto [lowest, highest] = std::ranges::minmax(set.points, {}, &ValidationPoint::error);
  double sum = 0;
  for (const ValidationPoint& point : set.points) sum += point.error();
  const auto ratio = [](double difference) { return fmt::format("{:.2f}", 1 + difference); };
  table.add({set.name, std::to_string(set.points.size()), ratio(lowest.error()),
             ratio(sum / static_cast<double>(set.points.size())), ratio(highest.error())});
}

}  // namespace

std::string validation_text(const std::vector<ValidationSet>& sets) {
  std::string out;
  TextTable summary("lrrr");
  summary.add({"Set", "scored points", "mean error", "worst error"});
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
      continue;
    }
    const auto scored =
        std::count_if(set.points.begin(), set.points.end(), [](const auto& p) { return p.scored; });
    summary.add({set.name, fmt::format("{} of {}", scored, set.points.size()), share_text(set.mean_error, 1),
                 share_text(set.worst_error, 1)});
  }
  const auto count = std::ranges::count(sets, true, &ValidationSet::reference);
  if (count > 0) out += references.text() + (count < std::ssize(sets) ? "\n" : "");
  return count < std::ssize(sets) ? out + summary.text() : out;
}

std::string validation_json(const std::vector<ValidationSet>& sets, const Config& config, Mode mode) {
  json::array all;
  for (const ValidationSet& set : sets) {
    json::array points;
    for (const ValidationPoint& point : set.points) points.push_back(point_json(point));
    all.push_back(json::object{{"name", set.name},
                               {"source", set.source},
                               {"unit", set.unit},
                               {"reference", set.reference},
                               {"mean_error", set.mean_error},
                               {"worst_error", set.worst_error},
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
