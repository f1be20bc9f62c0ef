#include "sim/studies/sweep/points.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>
#include <set>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "models/process/archive.h"
#include "sim/host/console.h"
#include "sim/run/run.h"
#include "sim/run/schedule_file.h"
#include "sim/studies/uncertainty/ensemble.h"

namespace swsim {
namespace {

/// Computes each entry of a map once.
template <class Value, class Make>
const Value& cached(std::map<std::string, Value>& cache, const std::string& key, const Make& make) {
  auto found = cache.find(key);
  if (found == cache.end()) found = cache.emplace(key, make()).first;
  return found->second;
}

/// Adds the sweep file's line to an error about a file that it names.
template <class Action>
auto at_place(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    throw InputError(place, error.what());
  }
}

/// Only letters and digits of the user's name reach the file system.
std::string file_stem(const std::string& workload) {
  std::string stem = std::filesystem::path(workload).stem().string().substr(0, 40);
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return stem;
}

class PointPlanner {
 public:
  explicit PointPlanner(const SweepFile& sweep)
      : sweep_(sweep), folder_(std::filesystem::absolute(sweep.path).parent_path()) {}

  /// Afterwards `point` reads no file.
  void check() {
    check_dimensions();
    if (sweep_.ensemble) check_ensemble(*sweep_.ensemble);
    Progress progress("checking " + sweep_.path);
    const std::size_t count = sweep_.point_count();
    for (std::size_t index = 0; index < count; ++index) {
      point(index);
      progress.update(static_cast<double>(index) / static_cast<double>(count));
    }
  }

  Point point(std::size_t index) { return plan_point(sweep_.assignments(index)); }

  const std::set<std::string>& notices() const { return notices_; }

 private:
  using Kind = Assignment::Kind;

  struct Contents {
    std::string digests;
    std::vector<FileStamp> stamps;
  };

  struct BaseConfig {
    Config config;
    std::vector<std::string> keys;  ///< those that it sets
  };

  std::string beside_sweep(const std::string& path) const {
    return path.starts_with('/') ? path : sweep_.folder() + path;
  }

  /// A built-in workload's name has no extension.
  static bool is_file(const std::string& workload) { return std::filesystem::path(workload).has_extension(); }
  std::string workload_path(const std::string& name) const {
    return is_file(name) ? beside_sweep(name) : name;
  }

  void for_each_assignment(Kind kind, const std::function<void(const Assignment&)>& visit) const {
    for (const Axis& axis : sweep_.axes) {
      for (const Choice& choice : axis) {
        for (const Assignment& assignment : choice) {
          if (assignment.kind == kind) visit(assignment);
        }
      }
    }
  }

  const std::vector<std::string>& dimensions_of(const Assignment& workload) {
    return cached(dimensions_, workload.text, [&] {
      return at_place(workload.place, [&] { return open_dimensions(workload_path(workload.text)); });
    });
  }

  /// A dimension applies to the workloads that have it, and there must be one.
  void check_dimensions() {
    std::vector<std::string> known;
    for_each_assignment(Kind::kDimension, [&](const Assignment& dimension) {
      if (known.empty()) {
        for_each_assignment(Kind::kWorkload, [&](const Assignment& workload) {
          for (const std::string& name : dimensions_of(workload)) known.push_back(name);
        });
      }
      if (std::find(known.begin(), known.end(), dimension.key) != known.end()) return;
      throw InputError(dimension.place, known.empty() ? "no workload of this sweep has a symbolic dimension"
                                                      : unknown_word("dimension", dimension.key, known));
    });
  }

  void check_ensemble(const std::string& path) {
    if (!path.empty()) ensemble_.stamps = {stamp_of(path)};
    ensemble_.digests = digest_of(to_bytes(load_ensemble(path)));
  }

  const BaseConfig& base_config(const Assignment* named) {
    return cached(configs_, named ? named->text : "", [&] {
      if (named == nullptr) return BaseConfig{load_config()};
      const std::vector<BuiltinConfig> builtins = builtin_configs();
      const bool builtin = std::any_of(builtins.begin(), builtins.end(), [&](const BuiltinConfig& c) {
        return c.name == lower_case(named->text);
      });
      const std::string name = builtin ? named->text : beside_sweep(named->text);
      return at_place(named->place, [&] { return BaseConfig{load_config(name), keys_set_by(name)}; });
    });
  }

  const std::vector<ScheduledGroup>& schedule(const Assignment& named) {
    return cached(schedules_, named.text, [&] {
      return at_place(named.place, [&] {
        return parse_schedule(read_text_file(beside_sweep(named.text), kMaxYamlBytes), named.text);
      });
    });
  }

  const Contents& contents(const Assignment& workload, const WorkloadOptions& shape) {
    return cached(contents_, workload.text + '\0' + to_bytes(shape), [&] {
      return at_place(workload.place, [&] {
        const std::string path = workload_path(workload.text);
        const std::unique_ptr<Runnable> opened = open_workload(path, shape);
        if (sweep_.check && !opened->info().has_reference)
          throw InputError(path, "a trace cannot be checked");
        for (const std::string& notice : opened->notices()) {
          if (notices_.insert(notice).second) log_notice(notice);
        }
        std::vector<std::string> files = opened->files();
        if (is_file(workload.text)) files.push_back(path);
        Contents found;
        for (const std::string& file : files) {
          const Contents& one = cached(files_, file, [&] {
            const FileStamp before_reading = stamp_of(file);
            return Contents{digest_of_file(file), {before_reading}};
          });
          found.digests += one.digests;
          found.stamps.push_back(one.stamps[0]);
        }
        return found;
      });
    });
  }

  void apply(RunRequest& request, const Assignment& a, const Assignment& workload) {
    if (a.kind == Kind::kFusion) request.compile.fusion = parse_fusion(a.text, a.place);
    if (a.kind == Kind::kMode) request.mode = parse_mode(a.text, a.place);
    if (a.kind == Kind::kDtype) request.shape.dtype = parse_dtype(a.text, a.place);
    if (a.kind == Kind::kLoss && request.shape.training)
      request.shape.training->loss = parse_loss(a.text, a.place);
    if (a.kind == Kind::kOptimizer && request.shape.training)
      request.shape.training->optimizer = parse_optimizer(a.text, a.place);
    if (a.kind == Kind::kBatch) request.shape.batch = std::get<std::int64_t>(a.value);
    if (a.kind == Kind::kSchedule && !a.text.empty()) request.compile.schedule = schedule(a);
    if (a.kind == Kind::kParameter) apply_setting(request.config, a.key, a.text, a.place);
    if (a.kind == Kind::kDimension) {
      const std::vector<std::string>& own = dimensions_of(workload);
      if (std::find(own.begin(), own.end(), a.key) != own.end()) {
        request.shape.dims[a.key] = std::get<std::int64_t>(a.value);
      }
    }
  }

  Point plan_point(const std::vector<const Assignment*>& assignments) {
    const auto find = [&](Kind kind) {
      const auto found = std::find_if(assignments.begin(), assignments.end(),
                                      [&](const Assignment* a) { return a->kind == kind; });
      return found == assignments.end() ? nullptr : *found;
    };
    const Assignment& workload = *find(Kind::kWorkload);
    const BaseConfig& base = base_config(find(Kind::kConfig));
    Point point{.label = workload.text,
                .folder = folder_,
                .request = {.workload = workload.text, .config = base.config, .check = sweep_.check}};
    if (const Assignment* train = find(Kind::kTrain); train != nullptr && std::get<bool>(train->value))
      point.request.shape.training.emplace();
    for (const Assignment* assignment : assignments) {
      if (assignment == &workload) continue;
      apply(point.request, *assignment, workload);
      point.label += fmt::format(", {}={}", assignment->key, assignment->text);
    }
    check_config(point.request.config, fmt::format("{} at {}", sweep_.path, point.label));
    const Contents& read = contents(workload, point.request.shape);
    point.inputs = read.stamps;
    if (sweep_.ensemble) {
      point.ensemble = ensemble_.stamps.empty() ? "" : ensemble_.stamps[0].path;
      point.inputs.insert(point.inputs.end(), ensemble_.stamps.begin(), ensemble_.stamps.end());
      point.held = base.keys;
      for (const Assignment* assignment : assignments) {
        if (assignment->kind == Kind::kParameter) point.held.push_back(assignment->key);
      }
      std::sort(point.held.begin(), point.held.end());
    }
    point.file =
        fmt::format("{}-{}-{:.20}.json", file_stem(workload.text), name_of(point.request.compile.fusion),
                    digest_of(program_ + read.digests + ensemble_.digests + to_bytes(point.held) +
                              to_bytes(point.request)));
    return point;
  }

  const SweepFile& sweep_;
  std::string folder_;
  /// A rebuilt simulator may give other numbers under the same version.
  std::string program_ = digest_of_file("/proc/self/exe");
  std::map<std::string, std::vector<std::string>> dimensions_;
  Contents ensemble_;
  std::map<std::string, BaseConfig> configs_;
  std::map<std::string, std::vector<ScheduledGroup>> schedules_;
  std::map<std::string, Contents> contents_;
  std::map<std::string, Contents> files_;
  std::set<std::string> notices_;
};

}  // namespace

std::vector<Point> Points::all() const {
  std::vector<Point> points(count);
  for (std::size_t index = 0; index < count; ++index) points[index] = at(index);
  return points;
}

Points check_points(const SweepFile& sweep) {
  const auto planner = std::make_shared<PointPlanner>(sweep);
  planner->check();
  return {sweep.point_count(), [planner](std::size_t index) { return planner->point(index); },
          planner->notices()};
}

std::vector<Point> plan_points(const SweepFile& sweep) {
  return check_points(sweep).all();
}

}  // namespace swsim
