#include "models/chip/chip.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/chip/hardware.h"
#include "models/chip/sample_workers.h"
#include "models/chip/untimed_chip.h"

namespace swsim {

using namespace cores;

namespace {

constexpr const char* kSteadyHint =
    "\n  Fast mode had left out iterations of a steady loop. If exact mode does not fault, that loop is not "
    "steady.";

/// One run of a program from its first launch to its last.
struct Pass {
  const Program& program;
  MainMemory memory;
  bool moves_data = false;
  bool fast = false;
  std::int64_t spans_per_launch = 0;
  bool refines = false;
  LaunchKeys keys{program};
  LaunchSamples samples{program, keys, fast, refines};
};

/// Gives each stage of a pass a part of what is left.
class Meter {
 public:
  Meter(const std::function<void(double)>& progress, double from, double to)
      : progress_(progress), begin_(from), end_(from), last_(to) {}

  void next_stage(double part) {
    begin_ = end_;
    end_ = part < 1 ? end_ + (last_ - end_) * part : last_;
  }
  void show(double share) const {
    if (progress_) progress_(share < 1 ? begin_ + (end_ - begin_) * share : end_);
  }

 private:
  const std::function<void(double)>& progress_;
  double begin_;
  double end_;
  double last_;
};

double ratio(std::size_t part, std::size_t whole) {
  return static_cast<double>(part) / static_cast<double>(whole);
}

/// Such a launch depends on when it starts.
bool reads_clock(const Kernel& kernel) {
  return std::ranges::any_of(
      kernel.code, [](const Instruction& in) { return in.op == Opcode::rcsr && in.imm == kCyclesCsr; });
}

/// Adds the launch to a fault's message.
template <class Run>
auto in_launch(const Program& program, const Launch& launch, const Job& job, Run run) {
  try {
    return run();
  } catch (const SimulationFault& fault) {
    const char* separator = std::strchr(fault.what(), '\n') != nullptr ? "\n  " : " ";
    const std::string message = fmt::format("{}{}(in launch {}, {})", fault.what(), separator,
                                            &launch - program.launches.data(), quoted_text(launch.name));
    if (dynamic_cast<const UncomputedValue*>(&fault) != nullptr) throw UncomputedValue(message);
    throw SimulationFault(message + (job.left_out_iterations ? kSteadyHint : ""));
  }
}

std::string launch_place(const Program& program, const Launch& launch) {
  if (launch.line > 0) return fmt::format("{}:{}", program.source, launch.line);
  return "launch " + quoted_text(launch.name);
}

void check_fit(const Config& config, const Program& program) {
  for (const Launch& launch : program.launches) {
    const Kernel& kernel = program.kernels[launch.kernel];
    if (launch.groups > config.core_groups) {
      throw Infeasible(
          launch_place(program, launch),
          fmt::format("it starts {} core groups, but core_groups is {}", launch.groups, config.core_groups));
    }
    if (kernel.lanes > config.cpe.vector_lanes) {
      throw Infeasible(launch_place(program, launch),
                       fmt::format("kernel {} uses {} lanes, but cpe.vector_lanes is {}",
                                   quoted_text(kernel.name), kernel.lanes, config.cpe.vector_lanes));
    }
    if (kernel.ldm_bytes > config.cpe.ldm) {
      throw Infeasible(launch_place(program, launch),
                       fmt::format("kernel {} needs {} bytes of LDM, but cpe.ldm is {}",
                                   quoted_text(kernel.name), kernel.ldm_bytes, config.cpe.ldm));
    }
  }
}

}  // namespace

class Chip::Parts : public Hardware {
 public:
  using Hardware::Hardware;

  std::vector<LaunchResult> run(const Program& program, const SimulationOptions& options) {
    if (join_.failed()) throw SimulationFault("the chip has stopped at an earlier fault");
    validate(program);
    check_fit(config_, program);
    const std::vector<Address> addresses = lay_out(config_, program.arrays);
    const auto launches = static_cast<std::int64_t>(program.launches.size());
    const auto pass = [&](bool fast, bool moves_data, std::int64_t spans) {
      return Pass{program,
                  MainMemory(program, addresses, options.data, moves_data),
                  moves_data,
                  fast,
                  spans > 0 ? ceil_div(spans, std::max<std::int64_t>(launches, 1)) : 0,
                  options.refine};
    };
    memory_.trace(options.memory_trace, time_.now());
    const bool fast = options.mode == Mode::kFast && !options.memory_trace;
    const bool twice = fast && options.data != nullptr;
    constexpr double kTimingShare = 0.15;
    std::vector<LaunchResult> results =
        run(pass(fast, !fast && options.data != nullptr, options.timeline_spans),
            options.memory_trace ? 1 : options.jobs, {options.progress, 0, twice ? kTimingShare : 1});
    if (!twice) return results;
    const Meter meter(options.progress, kTimingShare, 1);
    // A module of someone else's may change the data too.
    if (options.untimed_data && std::ranges::all_of(groups_, &CoreGroup::can_replay) &&
        std::ranges::none_of(program.kernels, &Kernel::on_mpe)) {
      move_data(pass(false, true, 0), results, meter);
    } else {
      run(pass(false, true, 0), 1, meter);
    }
    return results;
  }

 private:
  /// Simulates the launches that are independent of each other first, and then the rest in their order.
  std::vector<LaunchResult> run(Pass&& pass, int jobs, Meter meter) {
    const Program& program = pass.program;
    Cycles end = time_.now();
    const bool in_order =
        pass.moves_data || (!pass.fast && jobs <= 1) || std::ranges::any_of(program.kernels, reads_clock);
    std::vector<std::optional<Sample>> known =
        in_order ? std::vector<std::optional<Sample>>(program.launches.size()) : sample(pass, jobs, meter);
    const std::size_t unknown = std::ranges::count(known, false, &std::optional<Sample>::has_value);
    meter.next_stage(1);
    std::vector<LaunchResult> results;
    results.reserve(known.size());
    std::size_t done = 0;
    for (const Launch& launch : program.launches) {
      // One that would leave its arrays is run, and faults.
      std::optional<Sample>& sample = known[results.size()];
      if (sample && pass.memory.repeat_uses(launch, sample->uses)) {
        results.push_back(std::move(sample->result));
      } else {
        results.push_back(simulate_launch(pass, launch).result);
        meter.show(ratio(++done, std::max<std::size_t>(unknown, 1)));
      }
      check_end(program, launch, end += results.back().cycles);
    }
    sc_core::wait(time_.until(end));
    meter.show(1);
    return results;
  }

  std::vector<std::optional<Sample>> sample(Pass& pass, int jobs, Meter& meter) {
    const auto simulate = [&](std::size_t index) {
      const Launch& launch = pass.program.launches[index];
      Sample sample = simulate_launch(pass, launch);
      sample.uses = pass.memory.take_uses(launch);
      return sample;
    };
    LaunchSamples& samples = pass.samples;
    for (std::vector<std::size_t> round; !(round = samples.next_round()).empty();) {
      meter.next_stage(ratio(round.size(), round.size() + samples.later_launches()));
      for (Sample& taken : take_samples(round, jobs, simulate, [&](double share) { meter.show(share); }))
        samples.add(std::move(taken));
    }
    return samples.results();
  }

  void move_data(Pass&& pass, const std::vector<LaunchResult>& timed, Meter meter) const {
    std::size_t total = 1;
    for (const LaunchResult& result : timed) total += result.instructions;
    meter.next_stage(1);
    UntimedChip chip(config_);
    std::size_t done = 0;
    for (std::size_t index = 0; index < timed.size(); ++index) {
      const Launch& launch = pass.program.launches[index];
      Job job = make_job(pass, launch);
      job.untimed = job.warm = true;
      in_launch(pass.program, launch, job, [&] { chip.run(job, groups_of(launch)); });
      meter.show(ratio(done += timed[index].instructions, total));
    }
    meter.show(1);
  }

  /// SystemC's 64 bits of picoseconds last little longer.
  void check_end(const Program& program, const Launch& launch, Cycles end) const {
    constexpr double kMostSeconds = 1e6;
    if (static_cast<double>(end) <= kMostSeconds * config_.clock) return;
    throw Infeasible(launch_place(program, launch),
                     "the program runs past the limit of 10^6 simulated seconds");
  }

  int groups_of(const Launch& launch) const {
    return launch.groups == 0 ? config_.core_groups : launch.groups;
  }

  Job make_job(Pass& pass, const Launch& launch) const {
    const Kernel& kernel = pass.program.kernels[launch.kernel];
    std::vector<Address> arguments;
    arguments.reserve(launch.arguments.size());
    for (const Argument& argument : launch.arguments) arguments.push_back(pass.memory.address_of(argument));
    Job job{.program = &pass.program,
            .kernel = &kernel,
            .memory = &pass.memory,
            .arguments = arguments,
            .code = DecodedKernel(config_, pass.program, kernel, arguments),
            .moves_data = pass.moves_data,
            .computes_vectors = pass.moves_data || kernel.computes_indices,
            .warm = pass.keys.is_warm(launch),
            .counts_effort = pass.fast};
    job.stops_at.resize(job.code.ops.size());
    return job;
  }

  Sample simulate_launch(Pass& pass, const Launch& launch) {
    constexpr std::int64_t kEffortOfStartingCpe = 1000;
    const Cycles called = time_.now();
    Job job = make_job(pass, launch);
    const int groups = groups_of(launch);
    const std::size_t index = &launch - pass.program.launches.data();
    LaunchResult result = in_launch(pass.program, launch, job, [&] {
      join_.expect(groups);
      LaunchResult own = job.kernel->on_mpe ? run_on_mpes(pass, job, groups)
                                            : run_on_cpes(pass, job, groups, pass.samples.loop_effort(index));
      if (!memory_.drained())
        throw SimulationFault("an end-of-run invariant broke: the memory system is not drained");
      check_invariants(config_, own, memory_statistics());
      memory_.flush_trace();
      return own;
    });
    check_end(pass.program, launch, called + result.cycles);
    sc_core::wait(time_.until(called + result.cycles));
    return {.launch = index,
            .result = std::move(result),
            .effort = job.effort + kEffortOfStartingCpe * groups * config_.cpes_per_group()};
  }

  std::optional<Timeline> make_timeline(const Pass& pass, Cycles started) {
    if (pass.spans_per_launch == 0) return std::nullopt;
    return Timeline(config_, pass.spans_per_launch, started,
                    [this](int group) { return memory_.statistics(group); });
  }

  LaunchResult run_on_mpes(const Pass& pass, Job& job, int groups) {
    const Cycles started = time_.now();
    memory_.reset(started);
    std::optional<Timeline> timeline = make_timeline(pass, started);
    for (int group = 0; group < groups; ++group) groups_[group].mpe().start(job, started);
    const Cycles ended = join_.wait();
    LaunchResult result = summarise_mpe(config_, ended - started, memory_statistics());
    for (int group = 0; group < groups; ++group)
      result.instructions += groups_[group].mpe().core().counts()[Counters::kInstructions];
    if (timeline) result.timeline = timeline->finish({}, {started, started, ended, ended}, {});
    return result;
  }

  LaunchResult run_on_cpes(Pass& pass, Job& job, int groups, std::int64_t loop_effort) {
    const Mpe& mpe = groups_.front().mpe();
    LaunchTimes times{.called = time_.now()};
    times.started = mpe.spawned(times.called);
    memory_.reset(times.started);

    std::vector<const Core*> cpes;
    for (int group = 0; group < groups; ++group)
      cpes.insert(cpes.end(), groups_[group].cores().begin(), groups_[group].cores().end());
    std::optional<Timeline> timeline = make_timeline(pass, times.started);
    SteadyLoops steady_loops(config_, job, static_cast<int>(cpes.size()), loop_effort);
    // Each launch records its own, so that its effort, and with that its result, depends on no other launch.
    RegionLibrary regions;
    CoreGroup::Task task{.job = &job, .timeline = timeline ? &*timeline : nullptr};
    if (pass.fast && !job.computes_vectors) {
      if (std::ranges::all_of(groups_, &CoreGroup::can_replay)) {
        regions.start(job, config_.cpe.icache);
        task.regions = &regions;
      }
      steady_loops.start();
      task.steady_loops = &steady_loops;
    }
    for (int group = 0; group < groups; ++group) {
      groups_[group].prepare(task);
      groups_[group].mpe().spawn(job, times.called);
    }
    times.joined = join_.wait();
    times.ended = times.joined - config_.mpe.join;
    LaunchResult result = summarise_cpes(config_, cpes, times, steady_loops.skipped(), memory_statistics());
    result.variance = result.variance_in_sum = steady_loops.variance();
    if (timeline) result.timeline = timeline->finish(cpes, times, steady_loops.gaps());
    return result;
  }

  MemoryStatistics memory_statistics() const { return memory_.statistics(); }
};

Chip::Chip(const sc_core::sc_module_name& name, const Config& config,
           const ControllerFactory& make_controller)
    : Chip(name, config, Replacements{.controller = make_controller}) {}

Chip::Chip(const sc_core::sc_module_name& name, const Config& config, const Replacements& replacements)
    : sc_module(name), parts_(std::make_unique<Parts>(config, replacements)) {}

Chip::~Chip() = default;

std::vector<LaunchResult> Chip::run(const Program& program, const SimulationOptions& options) {
  return parts_->run(program, options);
}

}  // namespace swsim
