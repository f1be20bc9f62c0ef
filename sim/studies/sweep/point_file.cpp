#include "sim/studies/sweep/point_file.h"

#include <boost/json/parse.hpp>
#include <filesystem>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/config/chips.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "sim/report/json.h"
#include "sim/run/bottleneck_notice.h"
#include "sim/studies/uncertainty/uncertainty.h"

namespace swsim {
namespace {

/// A result of changed inputs must not be stored under the digest of the old ones.
void require_unchanged(const Point& point) {
  for (const FileStamp& stamp : point.inputs) {
    if (stamp_of(stamp.path) != stamp) throw InputError(stamp.path, "has changed since the sweep began");
  }
}

RunResult run_point(const Point& point, const ProgressCallback& progress) {
  if (!point.ensemble) return run(point.request, {progress});
  const std::unique_ptr<Runnable> workload = open_workload(point.request.workload, point.request.shape);
  RunResult result = run(*workload, point.request);
  add_uncertainty(*workload, {&result, 1}, load_ensemble(*point.ensemble),
                  {.held = point.held, .progress = progress});
  return result;
}

/// Runs in the point's own process. Paths stay as the sweep file wrote them, so that results and messages do
/// not depend on where the command was typed.
std::string simulate_point(const Point& point, const ProgressCallback& progress) {
  std::filesystem::current_path(point.folder);
  RunResult result;
  try {
    result = run_point(point, progress);
  } catch (const Infeasible&) {
    require_unchanged(point);
    throw;
  }
  require_unchanged(point);
  add_bottleneck_notice(result);
  boost::json::object out;
  out["status"] = result.check_failed() ? "failed" : "ok";
  out["error"] = result.check_failed() ? "the check failed: " + result.check->worst : "";
  for (const auto& member : run_json(result, false)) out.insert(member);
  return json_text(out);
}

std::string point_text(const Point& point, const TaskOutcome& outcome) {
  if (outcome.status == TaskOutcome::Status::kDone) return outcome.text;
  return json_text({{"status", outcome.status == TaskOutcome::Status::kInfeasible ? "infeasible" : "failed"},
                    {"error", outcome.text},
                    {"format", kResultFormat},
                    {"version", version()},
                    {"workload", point.request.workload},
                    {"fusion", name_of(point.request.compile.fusion)}});
}

std::string contents_or_nothing(const std::string& path) {
  try {
    return read_file(path, Bytes{1} << 31);
  } catch (const InputError&) {
    return "";
  }
}

}  // namespace

void run_points(const Points& points, const std::string& folder, int jobs,
                const std::function<void(double)>& progress) {
  // It reads the built-in chips once, here, instead of in each point's process.
  if (points.count > 1) nearest_chip(points.at(points.count - 1).request.config);
  run_tasks({.count = points.count,
             .jobs = jobs,
             .work = [&](std::size_t i,
                         const ProgressCallback& share) { return simulate_point(points.at(i), share); },
             .finish =
                 [&](std::size_t i, const TaskOutcome& outcome) {
                   const Point point = points.at(i);
                   const std::string path = folder + "/" + point.file;
                   const std::string text = point_text(point, outcome);
                   if (text != contents_or_nothing(path)) write_output(path, text);
                 },
             .progress = progress});
}

void run_points(const std::vector<Point>& points, const std::string& folder, int jobs,
                const std::function<void(double)>& progress) {
  run_points(Points{points.size(), [&](std::size_t i) { return points[i]; }}, folder, jobs, progress);
}

boost::json::object scalars_of(const boost::json::object& result) {
  boost::json::object scalars;
  for (const auto& [key, value] : result) {
    if (value.is_primitive() || key == "seconds_range" || key == "uncertainty" || key == "notices")
      scalars[key] = value;
    if (!value.is_object() || (key != "check" && key != "utilisation" && key != "statistics")) continue;
    for (const auto& [name, part] : value.get_object()) {
      const boost::json::value* number = part.is_object() ? part.get_object().if_contains("value") : &part;
      if (number != nullptr) scalars[std::string(key) + '.' + std::string(name)] = *number;
    }
  }
  return scalars;
}

std::optional<boost::json::object> read_point(const std::string& path) {
  boost::system::error_code error;
  const boost::json::value file = boost::json::parse(contents_or_nothing(path), error);
  if (error || !file.is_object()) return std::nullopt;
  boost::json::object scalars = scalars_of(file.get_object());
  if (!scalars["status"].is_string() || !scalars["error"].is_string()) return std::nullopt;
  return scalars;
}

}  // namespace swsim
