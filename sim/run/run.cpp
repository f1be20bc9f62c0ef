#include "sim/run/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "models/base/error.h"
#include "models/process/archive.h"
#include "sim/host/processes.h"
#include "sim/run/check.h"
#include "sim/run/chip_notices.h"

namespace swsim {
namespace {

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// Simulates what a workload hands it, and gathers the result.
class Recorder final : public Machine {
 public:
  Recorder(Runnable& workload, const RunRequest& request, const RunObserver& observer, int jobs)
      : workload_(workload), observer_(observer), jobs_(jobs), spans_left_(request.timeline_spans) {
    result_.request = request;
    compile_ = request.compile;
    compile_.jobs = jobs;
    if (request.memory_trace) result_.request.mode = Mode::kExact;
    result_.total.compute_cycles.resize(request.config.cpes());
  }

  const Config& config() const override { return result_.request.config; }
  const CompileOptions& compile_options() const override { return compile_; }
  Cycles cycles() const override { return result_.total.cycles; }

  std::vector<Tensor> execute(const Compiled& compiled, bool need_outputs) override {
    const RunRequest& request = result_.request;
    std::optional<HostMemory> memory;
    if (need_outputs || request.check || request.keep_outputs) {
      memory.emplace(compiled.program);
      if (compiled.pack) compiled.pack(*memory);
    }
    tell(workload_.notices());
    note_memory(compiled);
    note_lanes(compiled);
    const bool first = ++programs_ == 1;
    if (!first) announce("program " + std::to_string(programs_));
    const auto before_rerun = [&](const UncomputedValue& fault, HostMemory* fresh) {
      if (fresh != nullptr && compiled.pack) compiled.pack(*fresh);
      tell({std::string(fault.what()) + ". So it runs in exact mode with data, which is slower"});
    };
    record(compiled, simulate(config(), compiled.program,
                              {.mode = request.mode,
                               .data = memory ? &*memory : nullptr,
                               .timeline_spans = std::max<std::int64_t>(spans_left_, 0),
                               .progress = first ? observer_.progress : nullptr,
                               .replacements = request.replacements,
                               .memory_trace = continued_trace(),
                               .before_rerun = before_rerun,
                               .jobs = jobs_,
                               .untimed_data = workload_.info().has_reference,
                               .refine = true}));
    return memory && compiled.unpack ? compiled.unpack(*memory) : std::vector<Tensor>{};
  }

  void report(const std::string& key, const ExtraValue& value) override {
    Extras& extras = result_.extras;
    const auto old =
        std::find_if(extras.begin(), extras.end(), [&](const auto& e) { return e.first == key; });
    if (old == extras.end()) {
      extras.emplace_back(key, value);
    } else {
      old->second = value;
    }
  }

  RunResult run() && {
    const WorkloadInfo info = workload_.info();
    if (result_.request.check && !info.has_reference) {
      throw InputError(result_.request.workload,
                       "--check needs a reference evaluation, and a trace has none");
    }
    tell(workload_.notices());
    tell(chip_notices(config()));
    std::vector<Tensor> outputs = workload_.run(*this);
    if (result_.request.check) {
      announce("evaluating the reference");
      const std::vector<Tensor> reference = workload_.reference(config());
      tell(reference_warnings(reference));
      result_.check = check_outputs(outputs, reference, info.dtype);
      if (const auto notice = allow_for_rounding(*result_.check, outputs, reference, workload_))
        tell({*notice});
      add_gradient_check(*result_.check, workload_.check_gradients());
    }
    tell(workload_.notices());
    result_.output_names = info.output_names;
    if (result_.request.keep_outputs) result_.outputs = std::move(outputs);
    result_.batch = info.batch;
    result_.dtype = info.dtype;
    result_.macs = info.macs.value_or(result_.macs);
    return std::move(result_);
  }

 private:
  /// Each program's cycles start at 0, and the run's count on.
  MemoryTrace continued_trace() const {
    if (!result_.request.memory_trace) return nullptr;
    return [this](std::span<const DramTransaction> batch) {
      std::vector<DramTransaction> later(batch.begin(), batch.end());
      for (DramTransaction& transaction : later) transaction.cycle += cycles();
      result_.request.memory_trace(later);
    };
  }

  void record(const Compiled& compiled, std::vector<LaunchResult> launches) {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const Launch& launch = compiled.program.launches.at(i);
      KernelResult kernel{
          .name = launch.name.empty() ? compiled.program.kernels.at(launch.kernel).name : launch.name,
          .groups = launch.groups > 0 ? launch.groups : config().core_groups,
          .report = i < compiled.kernels.size() ? compiled.kernels[i] : KernelReport{},
          .simulated = std::move(launches[i])};
      if (kernel.report.nodes.empty()) kernel.report.nodes = {kernel.name};
      result_.macs += kernel.report.macs;
      spans_left_ -= std::ssize(kernel.simulated.timeline);
      add_to_total(result_.total, kernel.simulated);
      result_.kernels.push_back(std::move(kernel));
    }
    append(result_.boundaries, compiled.boundaries);
    append(result_.schedule, compiled.schedule);
    append(result_.folded, compiled.folded);
  }

  void note_lanes(const Compiled& compiled) {
    const int all = config().cpe.vector_lanes;
    const std::string who = compiled.schedule.empty()
                                ? "a kernel"
                                : "the plan at fusion level " + name_of(compile_options().fusion);
    for (const Launch& launch : compiled.program.launches) {
      const int lanes = compiled.program.kernels.at(launch.kernel).lanes;
      if (lanes > 0 && lanes < all) tell({fmt::format("{} uses {} of the {} vector lanes", who, lanes, all)});
    }
  }

  void note_memory(const Compiled& compiled) {
    Bytes all = 0;
    for (const Array& array : compiled.program.arrays) all += array.bytes;
    const Bytes needed = compiled.memory_peak_bytes.value_or(all);
    result_.memory_peak_bytes = std::max(result_.memory_peak_bytes, needed);
    const Bytes capacity = config().memory.capacity * config().core_groups;
    if (needed <= capacity) return;
    const auto size = [](Bytes bytes) {
      return fmt::format("{:.4g} GiB ({} bytes)", static_cast<double>(bytes) / (1 << 30), bytes);
    };
    tell(
        {fmt::format("the run needs {} of memory at once, and the chip has {}, by memory.capacity; it is "
                     "timed as if it fitted",
                     size(needed), size(capacity))});
  }

  void announce(const std::string& stage) const {
    if (observer_.stage) observer_.stage(stage);
  }

  void tell(const std::vector<std::string>& notices) {
    for (const std::string& notice : notices) {
      if (std::find(result_.notices.begin(), result_.notices.end(), notice) != result_.notices.end())
        continue;
      result_.notices.push_back(notice);
      if (observer_.notice) observer_.notice(notice);
    }
  }

  Runnable& workload_;
  const RunObserver& observer_;
  int jobs_;
  CompileOptions compile_;
  std::int64_t spans_left_;
  int programs_ = 0;
  RunResult result_;
};

RunRequest at_level(RunRequest request, Fusion fusion) {
  request.compile.fusion = fusion;
  if (request.memory_trace) request.mode = Mode::kExact;
  if (fusion != kFusionLevels.back()) {
    request.compile.schedule.clear();
    request.keep_outputs = false;
    request.memory_trace = nullptr;
  }
  return request;
}

}  // namespace

RunResult run(Runnable& workload, const RunRequest& request, const RunObserver& observer, int jobs) {
  return Recorder(workload, request, observer, jobs).run();
}

RunResult run(const RunRequest& request, const RunObserver& observer, int jobs) {
  return run(*open_workload(request.workload, request.shape), request, observer, jobs);
}

std::vector<RunResult> run_every_level(Runnable& workload, const RunRequest& request, int jobs,
                                       const RunObserver& observer) {
  std::set<std::string> told;
  const auto tell = [&](const std::vector<std::string>& notices) {
    for (const std::string& notice : notices) {
      if (told.insert(notice).second && observer.notice) observer.notice(notice);
    }
  };
  tell(workload.notices());

  // Highest level first: only it can refuse a schedule, and the user should hear that at once.
  std::vector<RunResult> results(kFusionLevels.size());
  const auto level = [&](std::size_t task) { return results.size() - 1 - task; };
  const int jobs_of_level = static_cast<int>(ceil_div(jobs, std::ssize(results)));
  run_tasks({.count = results.size(),
             .jobs = jobs,
             .work =
                 [&](std::size_t task, const ProgressCallback& progress) {
                   return to_bytes(run(workload, at_level(request, kFusionLevels[level(task)]), {progress},
                                       jobs_of_level));
                 },
             .finish =
                 [&](std::size_t task, const TaskOutcome& outcome) {
                   results[level(task)] = from_bytes<RunResult>(outcome.value());
                   // Functions do not cross between processes, and a request may hold some.
                   results[level(task)].request = at_level(request, kFusionLevels[level(task)]);
                   tell(results[level(task)].notices);
                 },
             .progress =
                 [&](double done) {
                   if (observer.progress) observer.progress(done / static_cast<double>(results.size()));
                 }});
  return results;
}

}  // namespace swsim
