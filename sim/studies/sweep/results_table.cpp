#include "sim/studies/sweep/results_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/value_to.hpp>
#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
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

std::optional<double> number_in(const json::object& row, const std::string& column) {
  const json::value* value = row.if_contains(column);
  return value != nullptr && value->is_number() ? std::optional(value->to_number<double>()) : std::nullopt;
}

json::object setting_json(const std::string& column, const Assignment& assignment, Config& scratch) {
  json::object out = {{"key", column}, {"text", assignment.text}, {"value", variant_json(assignment.value)}};
  if (assignment.kind == Assignment::Kind::kParameter)
    out["unit"] = apply_setting(scratch, assignment.key, assignment.text, assignment.place).unit;
  return out;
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
      columns_{"workload", "fusion"},
      limits_(sweep.limits),
      objectives_(sweep.pareto) {
  for (const char* key : {"status", "error", "schedule", "core_groups", "clock", "at", "file", "speedup",
                          "seconds_range", "speedup_range", "pareto", "train", "loss", "optimizer"})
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
  for (Limit& limit : limits_) limit.key = numeric_column(limit.key, limit.place);
  for (Objective& objective : objectives_) objective.key = numeric_column(objective.key, objective.place);
}

std::string ResultsTable::numeric_column(const std::string& word, const std::string& place) const {
  // These are not in every result.
  std::vector<std::string> known = {"speedup",
                                    "seconds_range.low",
                                    "seconds_range.high",
                                    "speedup_range.low",
                                    "speedup_range.high",
                                    "tokens_per_second",
                                    "samples_per_second",
                                    "stream_bytes_per_second",
                                    "memory_peak_bytes",
                                    "exchange_cycles",
                                    "plan_steps",
                                    "iterations",
                                    "fit",
                                    "check.max_error"};
  for (const auto& member : scalars_of(reserved_)) {
    if (member.value().is_number()) known.emplace_back(member.key());
  }
  for (const Axis& axis : sweep_.axes) {
    for (const Choice& choice : axis) {
      for (const Assignment& a : choice) {
        if (variant_json(a.value).is_number() && std::ranges::count(known, column_of(a)) == 0)
          known.push_back(column_of(a));
      }
    }
  }
  for (const std::string& column : known) {
    if (lower_case(column) == lower_case(word)) return column;
  }
  throw InputError(place, unknown_word("numeric result", word, known));
}

void ResultsTable::notice_if_empty(const std::string& column) {
  const auto has_it = [&](const json::object& row) { return number_in(row, column).has_value(); };
  const std::string notice = fmt::format("{}: no point has a value for {}", sweep_.path, quoted_text(column));
  if (std::ranges::none_of(rows_, has_it) && std::ranges::count(notices_, notice) == 0)
    notices_.push_back(notice);
}

std::vector<std::string> ResultsTable::notices(const std::set<std::string>& except) const {
  std::vector<std::string> all = notices_;
  std::ranges::move(of_points_.texts(except), std::back_inserter(all));
  return all;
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
  if (std::ranges::count(columns_, "config") > 0) row.emplace("config", "sw26010");
  for (const auto& member : scalars) {
    if (!member.value().is_primitive()) continue;
    add_column(member.key());
    row.insert(member);
  }
  if (const json::value* range = scalars.if_contains("seconds_range"))
    add_range(row, "seconds_range", {range->at(0).to_number<double>(), range->at(1).to_number<double>()});
  if (const json::value* notices = scalars.if_contains("notices"))
    of_points_.add(point.label, json::value_to<std::vector<std::string>>(*notices));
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

std::size_t ResultsTable::apply_limits() {
  for (const Limit& limit : limits_) notice_if_empty(limit.key);
  std::size_t count = 0;
  for (json::object& row : rows_) {
    if (row.at("status") != "ok") continue;
    std::vector<std::string> passed;
    for (const Limit& limit : limits_) {
      if (const auto value = number_in(row, limit.key); value && *value > limit.most)
        passed.push_back(fmt::format("{} is {:.7g}, over the limit of {}", limit.key, *value, limit.most));
    }
    if (passed.empty()) continue;
    row["status"] = "over_limit";
    row["error"] = fmt::format("{}", fmt::join(passed, "; "));
    ++count;
  }
  return count;
}

void ResultsTable::add_pareto() {
  if (objectives_.empty()) return;
  for (const Objective& objective : objectives_) notice_if_empty(objective.key);
  add_column("pareto");
  struct Contest {
    std::vector<json::object*> rows;
    std::vector<std::vector<double>> costs;
  };
  std::map<std::string, Contest> by_workload;
  for (json::object& row : rows_) {
    row["pareto"] = false;
    std::vector<double> costs;
    for (const Objective& objective : objectives_) {
      if (const auto value = number_in(row, objective.key))
        costs.push_back(objective.maximise ? -*value : *value);
    }
    if (row.at("status") != "ok" || costs.size() < objectives_.size()) continue;
    Contest& contest = by_workload[std::string(row.at("workload").as_string())];
    contest.rows.push_back(&row);
    contest.costs.push_back(std::move(costs));
  }
  for (const auto& [workload, contest] : by_workload) {
    const std::vector<bool> front = pareto_front(contest.costs);
    for (std::size_t i = 0; i < front.size(); ++i) (*contest.rows[i])["pareto"] = front[i];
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
  Config scratch = load_config();
  json::array axes;
  for (const Axis& axis : sweep_.axes) {
    json::array choices;
    for (const Choice& choice : axis) {
      json::array settings;
      for (const Assignment& a : choice) settings.push_back(setting_json(column_of(a), a, scratch));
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
  json::object limits;
  for (const Limit& limit : limits_) limits[limit.key] = limit.most;
  json::object pareto;
  for (const Objective& objective : objectives_) pareto[objective.key] = objective.maximise ? "max" : "min";
  json::object units;
  for (const StatisticInfo& info : statistics_registry())
    units["statistics." + std::string(info.name)] = info.unit;
  json::value out = {{"format", kResultFormat},    {"version", version()},
                     {"sweep", sweep_.path},       {"columns", json::value_from(columns_)},
                     {"units", std::move(units)},  {"limits", std::move(limits)},
                     {"pareto", std::move(pareto)}};
  out.get_object()["notices"] = json::value_from(notices());
  out.get_object()["axes"] = std::move(axes);
  out.get_object()["points"] = std::move(points);
  return json_text(out);
}

}  // namespace swsim
