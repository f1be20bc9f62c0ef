#include "sim/studies/sweep/results_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value_to.hpp>
#include <map>

#include "models/process/archive.h"
#include "sim/host/console.h"
#include "sim/report/json.h"
#include "sim/studies/sweep/point_file.h"

namespace swsim {
namespace {

namespace json = boost::json;

std::string csv_cell(const json::value* value) {
  if (value == nullptr || value->is_null()) return "";
  return value->is_string() ? csv_text(value->get_string()) : json_text(*value);
}

std::string unfused_digest(const Point& point) {
  RunRequest request = point.request;
  request.compile.fusion = Fusion::kNone;
  request.compile.schedule.clear();
  return digest_of(to_bytes(request) + to_bytes(point.held));
}

std::optional<Uncertainty> uncertainty_in(const json::object& scalars) {
  const json::value* saved = scalars.if_contains("uncertainty");
  if (saved == nullptr) return std::nullopt;
  return Uncertainty{.seconds = json::value_to<std::vector<double>>(saved->at("seconds")),
                     .widening = saved->at("widening").to_number<double>(),
                     .speedup_widening = saved->at("speedup_widening").to_number<double>()};
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string cell = valid_utf8(text);
  if (const std::size_t first = cell.find_first_not_of(' ');
      first != std::string::npos && cell.find_first_of("=+-@\t\r") == first) {
    cell.insert(0, "'");
  }
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  std::string in_quotes = "\"";
  for (const char c : cell) in_quotes.append(c == '"' ? 2 : 1, c);
  return in_quotes + '"';
}

ResultsTable::ResultsTable(const SweepFile& sweep)
    : sweep_(sweep),
      reserved_(run_json({.request = {.config = load_config()}}, false)),
      columns_{"workload", "fusion"} {
  for (const char* key : {"status", "error", "schedule", "core_groups", "clock", "at", "file", "speedup",
                          "seconds_range", "speedup_range"})
    reserved_[key].emplace_array();
  for (const Axis& axis : sweep.axes) {
    for (const Choice& choice : axis) {
      for (const Assignment& assignment : choice) {
        const std::size_t before = columns_.size();
        add_column(column_of(assignment));
        if (columns_.size() > before && assignment.kind == Assignment::Kind::kParameter)
          parameters_.push_back(assignment.key);
      }
    }
  }
  add_column("status");
  add_column("error");
  // These columns are there even if no point has a result.
  for (const auto& member : scalars_of(reserved_)) {
    if (member.value().is_primitive()) add_column(member.key());
  }
}

std::string ResultsTable::column_of(const Assignment& assignment) const {
  const bool taken = assignment.kind == Assignment::Kind::kDimension && reserved_.contains(assignment.key);
  return taken ? "dims." + assignment.key : assignment.key;
}

void ResultsTable::add_column(std::string_view name) {
  if (std::find(columns_.begin(), columns_.end(), name) == columns_.end()) columns_.emplace_back(name);
}

void ResultsTable::add(const Point& point, const json::object& scalars) {
  json::object row;
  for (const Assignment* assignment : sweep_.assignments(rows_.size())) {
    row[column_of(*assignment)] = variant_json(assignment->value);
  }
  // An entry of `together` may leave a parameter as the configuration has it.
  for (const std::string& key : parameters_) {
    if (row.contains(key)) continue;
    for (const Setting& setting : list_settings(point.request.config)) {
      if (setting.key == key) row[key] = variant_json(setting.value);
    }
  }
  for (const auto& member : scalars) {
    if (!member.value().is_primitive()) continue;
    add_column(member.key());
    row.insert(member);
  }
  if (const json::value* range = scalars.if_contains("seconds_range"))
    add_range(row, "seconds_range", {range->at(0).to_number<double>(), range->at(1).to_number<double>()});
  unfused_.push_back(unfused_digest(point));
  uncertainties_.push_back(uncertainty_in(scalars));
  rows_.push_back(std::move(row));
  files_.push_back("points/" + point.file);
}

void ResultsTable::add_range(json::object& row, const std::string& key, const Bounds& range) {
  row[key] = bounds_json(range);
  for (const auto& [column, end] : {std::pair{key + ".low", range.low}, {key + ".high", range.high}}) {
    add_column(column);
    row[column] = end;
  }
}

void ResultsTable::add_speedups() {
  const auto is_ok = [&](std::size_t row) { return rows_[row].at("status") == "ok"; };
  const auto cycles = [&](std::size_t row) { return rows_[row].at("cycles").to_number<double>(); };
  std::map<std::string, std::size_t> bases;
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const json::value* schedule = rows_[row].if_contains("schedule");
    if (is_ok(row) && rows_[row].at("fusion") == "none" && (schedule == nullptr || *schedule == ""))
      bases.emplace(unfused_[row], row);
  }
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const auto base = bases.find(unfused_[row]);
    if (!is_ok(row) || base == bases.end()) continue;
    add_column("speedup");
    rows_[row]["speedup"] = time_ratio(cycles(base->second), cycles(row));
    const auto& unfused = uncertainties_[base->second];
    if (const auto& own = uncertainties_[row]; own && unfused)
      add_range(rows_[row], "speedup_range", speedup_range(*unfused, *own));
  }
}

std::string ResultsTable::csv() const {
  std::vector<std::string> cells(columns_.size());
  std::transform(columns_.begin(), columns_.end(), cells.begin(), csv_text);
  std::string out = fmt::format("{}\n", fmt::join(cells, ","));
  for (const json::object& row : rows_) {
    std::transform(columns_.begin(), columns_.end(), cells.begin(),
                   [&](const std::string& column) { return csv_cell(row.if_contains(column)); });
    out += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return out;
}

std::string ResultsTable::json() const {
  json::array axes;
  for (const Axis& axis : sweep_.axes) {
    json::array choices;
    for (const Choice& choice : axis) {
      json::array settings;
      for (const Assignment& a : choice) {
        settings.push_back(
            json::object{{"key", column_of(a)}, {"text", a.text}, {"value", variant_json(a.value)}});
      }
      choices.push_back(std::move(settings));
    }
    axes.push_back(std::move(choices));
  }
  json::array points;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    json::object& point = points.emplace_back(rows_[index]).get_object();
    point["at"] = json::value_from(sweep_.coordinates(index));
    point["file"] = files_[index];
  }
  return json_text({{"format", kResultFormat},
                    {"version", version()},
                    {"sweep", sweep_.path},
                    {"columns", json::value_from(columns_)},
                    {"axes", std::move(axes)},
                    {"points", std::move(points)}});
}

}  // namespace swsim
