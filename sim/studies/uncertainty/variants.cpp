#include "sim/studies/uncertainty/variants.h"

#include <algorithm>
#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/process/archive.h"
#include "sim/run/run.h"

namespace swsim {
namespace {

/// Shows a workload one configuration, while another runs its programs.
class DisguisedMachine final : public Machine {
 public:
  DisguisedMachine(Machine& real, const Config& shown) : real_(real), shown_(shown) {}

  const Config& config() const override { return shown_; }
  const CompileOptions& compile_options() const override { return real_.compile_options(); }
  Cycles cycles() const override { return real_.cycles(); }
  void report(const std::string& key, const ExtraValue& value) override { real_.report(key, value); }
  std::vector<Tensor> execute(const Compiled& compiled, bool need_outputs) override {
    return real_.execute(compiled, need_outputs);
  }

 private:
  Machine& real_;
  const Config& shown_;
};

/// A workload that is compiled for one chip, whichever runs it.
class CompiledFor final : public Runnable {
 public:
  CompiledFor(Runnable& workload, const Config& config) : workload_(workload), config_(config) {}

  WorkloadInfo info() const override { return workload_.info(); }
  std::vector<Tensor> reference(const Config&) override { return workload_.reference(config_); }
  Compiled compile(const Config&, const CompileOptions& options) override {
    return workload_.compile(config_, options);
  }
  std::vector<Tensor> run(Machine& machine) override {
    DisguisedMachine disguised(machine, config_);
    return workload_.run(disguised);
  }

 private:
  Runnable& workload_;
  const Config& config_;
};

bool is_consistent(const Config& config) {
  try {
    check_config(config, "");
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> held_keys(const Config& config, const std::vector<std::string>& held) {
  const std::vector<Setting> own = list_settings(config);
  const std::vector<Setting> sw26010 = list_settings(load_config());
  std::vector<std::string> known;
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < own.size(); ++i) {
    known.push_back(own[i].key);
    if (own[i].value != sw26010[i].value || std::ranges::count(held, own[i].key) > 0)
      keys.push_back(own[i].key);
  }
  for (const std::string& key : held) {
    if (std::ranges::count(known, key) == 0) throw InputError("held", unknown_word("key", key, known));
  }
  return keys;
}

Config varied_config(const Config& config, const std::vector<Setting>& settings,
                     const std::vector<std::string>& held) {
  Config all = config;
  Config consistent = config;
  for (const Setting& setting : settings) {
    if (std::ranges::count(held, setting.key) > 0) continue;
    apply_setting(all, setting.key, setting.text, "");
    Config next = consistent;
    apply_setting(next, setting.key, setting.text, "");
    if (is_consistent(next)) consistent = next;
  }
  return is_consistent(all) ? all : consistent;
}

RunRequest timing_only(RunRequest request) {
  request.check = request.keep_outputs = false;
  request.timeline_spans = 0;
  request.memory_trace = nullptr;
  return request;
}

void run_study(std::size_t count, const StudyOptions& options, const decltype(Tasks::work)& work,
               const std::function<void(std::size_t, const std::string&)>& take) {
  run_tasks({.count = count,
             .jobs = options.jobs,
             .work = work,
             .finish = [&](std::size_t task, const TaskOutcome& outcome) { take(task, outcome.value()); },
             .progress =
                 [&](double done) {
                   if (options.progress) options.progress(done / static_cast<double>(count));
                 }});
}

std::vector<std::vector<double>> seconds_on_chips(Runnable& workload, const std::vector<RunRequest>& requests,
                                                  const std::vector<Config>& chips,
                                                  const StudyOptions& options) {
  std::vector<const Config*> distinct;
  std::map<std::string, std::size_t> number_of;
  for (const Config& chip : chips) {
    if (number_of.emplace(to_bytes(chip), distinct.size()).second) distinct.push_back(&chip);
  }
  std::vector<double> seconds(distinct.size() * requests.size());
  const auto work = [&](std::size_t task, const ProgressCallback& progress) {
    const RunRequest& request = requests[task % requests.size()];
    CompiledFor fixed(workload, request.config);
    RunRequest varied = timing_only(request);
    varied.config = *distinct[task / requests.size()];
    return to_bytes(run(fixed, varied, {progress}).seconds());
  };
  run_study(seconds.size(), options, work,
            [&](std::size_t task, const std::string& bytes) { seconds[task] = from_bytes<double>(bytes); });

  std::vector<std::vector<double>> by_request(requests.size());
  for (const Config& chip : chips) {
    const std::size_t first = number_of.at(to_bytes(chip)) * requests.size();
    for (std::size_t r = 0; r < requests.size(); ++r) by_request[r].push_back(seconds[first + r]);
  }
  return by_request;
}

}  // namespace swsim
