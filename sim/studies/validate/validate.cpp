#include "sim/studies/validate/validate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/host/processes.h"
#include "sim/studies/validate/experiments.h"

namespace swsim {
namespace {

using validation::Experiment;
using validation::Measurement;
using validation::MeasurementSet;

constexpr Bytes kMaxMeasurementBytes = Bytes{16} << 20;

std::vector<MeasurementSet> read_measurements(const std::string& path) {
  const std::string text = read_text_file(path, kMaxMeasurementBytes);
  std::vector<MeasurementSet> sets = validation::read_job_log(text, path);
  return sets.empty() ? validation::read_table(text, path) : sets;
}

/// A folder's notes and pictures are no measurements, so there only some extensions count.
std::vector<std::string> files_at(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    const std::string extension = lower_case(entry.path().extension().string());
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".log")
      files.push_back(entry.path().string());
  }
  if (files.empty()) throw InputError(path, "this folder has no .csv, .tsv, .txt or .log file");
  std::sort(files.begin(), files.end());
  return files;
}

std::vector<MeasurementSet> read_all(const std::vector<std::string>& paths) {
  if (paths.empty()) return validation::published_sets();
  std::vector<MeasurementSet> all;
  for (const std::string& path : paths) {
    for (const std::string& file : files_at(path)) {
      const std::vector<MeasurementSet> sets = read_measurements(file);
      if (sets.empty()) {
        throw InputError(file, "this is neither a swDNN job log nor a table with one of these headers: " +
                                   validation::table_headers());
      }
      all.insert(all.end(), sets.begin(), sets.end());
    }
  }
  return all;
}

void keep_named(std::vector<MeasurementSet>& sets, const std::vector<std::string>& names) {
  if (names.empty()) return;
  std::vector<std::string> known;
  known.reserve(sets.size());
  for (const MeasurementSet& set : sets) known.push_back(set.name);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError("--only", fmt::format("there is no set {} here, only {}", quoted_text(name),
                                             fmt::join(known, ", ")));
    }
  }
  std::erase_if(sets, [&](const MeasurementSet& set) { return std::ranges::count(names, set.name) == 0; });
}

void keep_chosen(std::vector<MeasurementSet>& sets, const ValidationOptions& options) {
  if (!options.choose) return;
  for (MeasurementSet& set : sets) {
    std::vector<Measurement> chosen;
    for (std::size_t index = 0; index < set.measurements.size(); ++index) {
      if (options.choose(set.name, index)) chosen.push_back(std::move(set.measurements[index]));
    }
    set.measurements = std::move(chosen);
  }
  std::erase_if(sets, [](const MeasurementSet& set) { return set.measurements.empty(); });
}

/// By set and run.
using Outcomes = std::map<std::pair<std::string, std::string>, TaskOutcome>;

Outcomes simulate_all(const std::vector<MeasurementSet>& sets, const Config& config,
                      const ValidationOptions& options) {
  Outcomes outcomes;
  std::vector<std::pair<const Experiment*, TaskOutcome*>> distinct;
  for (const MeasurementSet& set : sets) {
    for (const Measurement& measurement : set.measurements) {
      const auto [entry, fresh] = outcomes.try_emplace({set.name, measurement.experiment.run_name()});
      if (fresh) distinct.emplace_back(&measurement.experiment, &entry->second);
    }
  }
  run_tasks(
      {.count = distinct.size(),
       .jobs = options.jobs > 0 ? options.jobs : available_cores(),
       .work =
           [&](std::size_t index, const ProgressCallback&) {
             return fmt::format("{}", distinct[index].first->simulate(config, options.mode));
           },
       .finish = [&](std::size_t index, const TaskOutcome& outcome) { *distinct[index].second = outcome; },
       .progress =
           [&](double done) {
             if (options.progress) options.progress(done / static_cast<double>(distinct.size()));
           }});
  return outcomes;
}

ValidationSet score(const MeasurementSet& measured, const Outcomes& outcomes) {
  ValidationSet set{measured.name, measured.source, measured.unit};
  set.reference = measured.reference;
  int scored = 0;
  for (const auto& [experiment, value] : measured.measurements) {
    const TaskOutcome& outcome = outcomes.at({set.name, experiment.run_name()});
    if (outcome.status == TaskOutcome::Status::kInfeasible) {
      set.skipped.push_back(experiment.label + ": " + outcome.text);
      continue;
    }
    set.points.push_back(
        {experiment.label, experiment.parameters, value, std::stod(outcome.value()), experiment.scored});
    if (!experiment.scored) continue;
    ++scored;
    set.mean_error += std::abs(set.points.back().error());
    set.worst_error = std::max(set.worst_error, std::abs(set.points.back().error()));
  }
  set.mean_error /= std::max(scored, 1);
  return set;
}

}  // namespace

std::vector<ValidationSet> validate_chip(const std::vector<std::string>& paths, const Config& config,
                                         const ValidationOptions& options) {
  std::vector<MeasurementSet> measured = read_all(paths);
  keep_named(measured, options.only);
  keep_chosen(measured, options);
  const Outcomes outcomes = simulate_all(measured, config, options);
  std::vector<ValidationSet> sets;
  sets.reserve(measured.size());
  for (const MeasurementSet& set : measured) sets.push_back(score(set, outcomes));
  return sets;
}

}  // namespace swsim
