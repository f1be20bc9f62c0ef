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

}  // namespace

std::string validation_text(const std::vector<ValidationSet>& sets) {
  std::string out;
  TextTable summary("lrrr");
  summary.add({"Set", "scored points", "mean error", "worst error"});
  for (const ValidationSet& set : sets) {
    TextTable table("lrrrl");
    table.add({fmt::format("{}: {}", set.name, set.source)});
    table.add({"  in " + set.unit, "measured", "simulated", "error"});
    for (const ValidationPoint& point : set.points) {
      table.add({"  " + point.label, fmt::format("{:.5g}", point.measured),
                 fmt::format("{:.5g}", point.simulated), fmt::format("{:+.1f}%", 100 * point.error()),
                 point.scored ? "" : "not scored"});
    }
    out += table.text() + '\n';
    const auto scored =
        std::count_if(set.points.begin(), set.points.end(), [](const auto& p) { return p.scored; });
    summary.add({set.name, fmt::format("{} of {}", scored, set.points.size()), share_text(set.mean_error, 1),
                 share_text(set.worst_error, 1)});
  }
  return out + summary.text();
}

std::string validation_json(const std::vector<ValidationSet>& sets, const Config& config, Mode mode) {
  json::array all;
  for (const ValidationSet& set : sets) {
    json::array points;
    for (const ValidationPoint& point : set.points) points.push_back(point_json(point));
    all.push_back(json::object{{"name", set.name},
                               {"source", set.source},
                               {"unit", set.unit},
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
