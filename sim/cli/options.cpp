#include "sim/cli/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/base/error.h"
#include "models/base/inputs.h"
#include "models/base/text.h"
#include "models/config/settings.h"
#include "sim/host/output.h"
#include "sim/report/html.h"
#include "sim/report/parameters.h"
#include "sim/run/schedule_file.h"

namespace swsim {
namespace {

const std::vector<CommandOption>& option_table() {
  static const std::vector<CommandOption> table = {
      {"config", "NAME|FILE", "The chip; by default sw26010"},
      {"set", "KEY=VALUE", "Override a parameter that `swsim config` shows, as in cpe.ldm=128KiB", true},
      {"fusion", "LEVEL", "none, operator or primitive (the default)"},
      {"mode", "MODE", "fast (the default) skips what it has seen; exact simulates everything"},
      {"batch", "N", "Set the batch size"},
      {"dim", "NAME=N", "Bind a symbolic dimension", true},
      {"dtype", "TYPE", "f32, f64, or f16 or bf16 with cpe.half_loads; by default the workload's"},
      {"input", "NAME=FILE", "A graph input, as .npy or ONNX .pb", true},
      {"train", "", "Time one training step: forward, loss, backward and update"},
      {"loss", "KIND", "With --train: cross-entropy (the default) or mse, against the input `target`"},
      {"optimizer", "KIND", "With --train: sgd (the default), momentum, adam or none"},
      {"freeze", "PATTERN", "With --train: no gradient for weights whose names match this glob", true},
      {"learning-rate", "X", "With --train: by default 0.01, and 0.001 for adam"},
      {"step", "N", "With --train: the step's number, which seeds Dropout and corrects Adam's bias"},
      {"check", "", "Move real data through the chip and compare with the reference evaluation"},
      {"outputs", "DIR", "Move real data through the chip and save the outputs as 0.npy, 1.npy, ..."},
      {"explain", "", "Give the reason for each fusion and tiling choice, also in the JSON"},
      {"cut", "TENSOR", "Never fuse across this tensor", true},
      {"schedule", "FILE", "Obey these groups and tiles, even if they are slower"},
      {"save-schedule", "FILE", "Write the chosen groups and tiles as YAML"},
      {"uncertainty", "", "Add ranges that should hold nine measurements in ten; runs an ensemble of chips"},
      {"ensemble", "FILE", "As --uncertainty, with an ensemble of your own"},
      {"json", "FILE", "Write the result; with -, standard output holds nothing else"},
      {"html", "FILE", "Write a self-contained report"},
      {"figure", "FILE.svg", "Write the report's main chart"},
      {"timeline", "FILE", "Write Chrome trace JSON, for Perfetto"},
      {"memory-trace", "FILE",
       "Write each DRAM transaction as CYCLE CONTROLLER read|write 0xADDRESS; implies exact mode"},
      {"only", "SET", "Run only this set of measurements", true},
      {"jobs,j", "N", "Use at most N of the host's cores; by default all. Results are the same with any N"}};
  return table;
}

/// The values of a NAME=VALUE option, by name.
std::map<std::string, std::string> named_values(const CommandLine& line, const std::string& option,
                                                const std::string& form) {
  std::map<std::string, std::string> values;
  for (const std::string& word : line.all(option)) {
    const std::string place = fmt::format("--{} {}", option, quoted_text(word));
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0) throw InputError(place, "expected " + form);
    if (!values.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
      throw InputError(place, "this name is given twice");
    }
  }
  return values;
}

const std::vector<std::string> kStepOptions = {"loss", "optimizer", "freeze", "learning-rate", "step"};

std::optional<Training> training_of(const CommandLine& line) {
  if (!line.has("train")) {
    for (const std::string& option : kStepOptions) {
      if (line.has(option)) throw InputError("--" + option, "it applies only with --train");
    }
    return std::nullopt;
  }
  Training training{.frozen = line.all("freeze")};
  if (const auto loss = line.get("loss")) training.loss = parse_loss(*loss, "--loss");
  if (const auto kind = line.get("optimizer")) training.optimizer = parse_optimizer(*kind, "--optimizer");
  if (const auto step = line.get("step")) training.step = parse_count(*step, "--step");
  if (const auto rate = line.get("learning-rate")) {
    training.rate = parse_real(*rate);
    if (!training.rate || !(*training.rate > 0) || std::isinf(*training.rate))
      throw InputError("--learning-rate", quoted_text(*rate) + " is not a positive number");
  }
  return training;
}

WorkloadOptions shape_of(const CommandLine& line) {
  WorkloadOptions shape{.inputs = named_values(line, "input", "NAME=FILE"), .training = training_of(line)};
  if (const auto batch = line.get("batch")) shape.batch = parse_count(*batch, "--batch");
  if (const auto dtype = line.get("dtype")) shape.dtype = parse_dtype(*dtype, "--dtype");
  for (const auto& [name, size] : named_values(line, "dim", "NAME=N"))
    shape.dims[name] = parse_dimension(size, "--dim " + name);
  return shape;
}

}  // namespace

std::vector<CommandOption> shared_options(const std::vector<std::string>& names) {
  std::vector<CommandOption> options;
  for (const std::string& name : names) {
    for (const CommandOption& option : option_table()) {
      if (option.name == name || option.name.starts_with(name + ",")) options.push_back(option);
    }
    if (name == "train") std::ranges::copy(shared_options(kStepOptions), std::back_inserter(options));
  }
  return options;
}

Config config_of(const CommandLine& line) {
  return load_config(line.get("config").value_or("sw26010"), line.all("set"));
}

std::vector<std::string> keys_set_in(const CommandLine& line) {
  return keys_set_by(line.get("config").value_or("sw26010"), line.all("set"));
}

std::optional<std::string> ensemble_of(const CommandLine& line) {
  std::optional<std::string> path = line.get("ensemble");
  if (path && path->empty()) throw InputError("--ensemble", "name a file");
  if (!path && line.has("uncertainty")) path.emplace();
  return path;
}

Mode mode_of(const CommandLine& line) {
  return parse_mode(line.get("mode").value_or(name_of(Mode::kFast)), "--mode");
}

std::optional<int> jobs_of(const CommandLine& line) {
  const std::optional<std::string> jobs = line.get("jobs");
  if (!jobs) return std::nullopt;
  const std::int64_t count = parse_count(*jobs, "--jobs");
  if (count > 100'000) throw InputError("--jobs", "at most 100000");
  return static_cast<int>(count);
}

RunRequest request_of(const CommandLine& line) {
  RunRequest request{.workload = line.operands.at(0),
                     .shape = shape_of(line),
                     .config = config_of(line),
                     .compile = {.cuts = line.all("cut")},
                     .mode = mode_of(line),
                     .check = line.has("check"),
                     .keep_outputs = line.has("outputs")};
  if (const auto fusion = line.get("fusion")) request.compile.fusion = parse_fusion(*fusion, "--fusion");
  if (const auto schedule = line.get("schedule")) request.compile.schedule = load_schedule(*schedule);
  return request;
}

OutputFiles::OutputFiles(const CommandLine& line) : line_(line) {
  // A run without data does not open these.
  for (const auto& input : named_values(line, "input", "NAME=FILE")) note_input(input.second);
  std::vector<std::string> written;
  for (const std::string option :
       {"output", "assembly", "json", "html", "figure", "timeline", "memory-trace", "save-schedule"}) {
    const std::optional<std::string> path = line.get(option);
    if (!path) continue;
    check_output_file(*path);
    if (option == "figure") check_figure(*path);
    const auto is_it = [&](const std::string& other) { return same_file(*path, other); };
    // A schedule may be saved over the one that was read, which completes a partial one.
    const bool completes = option == "save-schedule" && line.has("schedule") && is_it(*line.get("schedule"));
    if (*path != "-" && !path->starts_with("/dev/") && !completes) reserve_output(*path, "--" + option);
    if (std::any_of(written.begin(), written.end(), is_it))
      throw InputError(*path, "is named for two outputs");
    written.push_back(*path);
    standard_output_taken_ = standard_output_taken_ || *path == "-" || *path == "/dev/stdout";
  }
}

void OutputFiles::print(const std::string& text) const {
  if (!standard_output_taken_) write_output("-", text);
}

void OutputFiles::write(const std::string& option, const std::function<std::string()>& contents) const {
  if (const auto path = line_.get(option)) write_output(*path, contents());
}

void OutputFiles::write_report(std::string_view kind, const std::function<std::string()>& json,
                               const Config& config) const {
  write("html", [&] { return html_page(kind, json(), chip_text(config)); });
  write("figure", [&] { return svg_figure(kind, json(), chip_text(config)); });
}

}  // namespace swsim
