#include "models/chip/chip.h"

#include <fmt/core.h>

#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/chip/hardware.h"
#include "models/chip/launch_key.h"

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
  RegionLibrary regions;
};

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
    const auto pass = [&](bool fast, bool moves_data, std::int64_t spans, double from, double to) {
      Pass state{program, MainMemory(program, addresses, options.data, moves_data), moves_data, fast,
                 spans > 0 ? ceil_div(spans, std::max<std::int64_t>(launches, 1)) : 0};
      return run(state, [&](double done) {
        if (options.progress) options.progress(from + (to - from) * done);
      });
    };
    memory_.trace(options.memory_trace, time_.now());
    const bool fast = options.mode == Mode::kFast && !options.memory_trace;
    if (!fast || options.data == nullptr)
      return pass(fast, options.data != nullptr, options.timeline_spans, 0, 1);
    constexpr double kTimingShare = 0.05;
    std::vector<LaunchResult> results = pass(true, false, options.timeline_spans, 0, kTimingShare);
    pass(false, true, 0, kTimingShare, 1);
    return results;
  }

 private:
  std::vector<LaunchResult> run(Pass& pass, const std::function<void(double)>& progress) {
    const Program& program = pass.program;
    const LaunchKeys keys(program);
    std::map<LaunchKeys::Key, std::size_t> first_alike;
    std::vector<LaunchResult> results;
    results.reserve(program.launches.size());
    for (const Launch& launch : program.launches) {
      const Cycles called = time_.now();
      const bool warm = keys.is_warm(launch);
      const auto key = pass.fast ? keys.of(launch) : std::nullopt;
      auto original = key ? first_alike.find(*key) : first_alike.end();
      if (key && original == first_alike.end()) original = first_alike.find(keys.of_shape(launch));
      results.push_back(original != first_alike.end() ? results[original->second]
                                                      : simulate_launch(pass, launch, warm));
      if (original != first_alike.end())
        pass.memory.repeat_writes(program.launches[original->second], launch);
      if (key) {
        const bool averages =
            results.back().dram_read_bytes + results.back().dram_write_bytes >= LaunchKeys::kAveragingBytes;
        first_alike.try_emplace(averages ? keys.of_shape(launch) : *key, results.size() - 1);
      }
      // SystemC's 64 bits of picoseconds last little longer.
      constexpr double kMostSeconds = 1e6;
      if (static_cast<double>(called + results.back().cycles) > kMostSeconds * config_.clock) {
        throw SimulationFault(launch_place(program, launch) +
                              ": endless program: it runs for more than 10^6 simulated seconds");
      }
      sc_core::wait(time_.until(called + results.back().cycles));
      progress(static_cast<double>(results.size()) / static_cast<double>(program.launches.size()));
    }
    return results;
  }

  LaunchResult simulate_launch(Pass& pass, const Launch& launch, bool warm) {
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
            .warm = warm};
    job.stops_at.resize(job.code.ops.size());
    const int groups = launch.groups == 0 ? config_.core_groups : launch.groups;
    try {
      join_.expect(groups);
      LaunchResult result = kernel.on_mpe ? run_on_mpes(pass, job, groups) : run_on_cpes(pass, job, groups);
      if (!memory_.drained())
        throw SimulationFault("an end-of-run invariant broke: the memory system is not drained");
      check_invariants(config_, result, memory_statistics());
      memory_.flush_trace();
      return result;
    } catch (const SimulationFault& fault) {
      const char* separator = std::strchr(fault.what(), '\n') != nullptr ? "\n  " : " ";
      const std::string message =
          fmt::format("{}{}(in launch {}, {})", fault.what(), separator,
                      &launch - pass.program.launches.data(), quoted_text(launch.name));
      if (dynamic_cast<const UncomputedValue*>(&fault) != nullptr) throw UncomputedValue(message);
      throw SimulationFault(message + (job.left_out_iterations ? kSteadyHint : ""));
    }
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

  LaunchResult run_on_cpes(Pass& pass, Job& job, int groups) {
    const Mpe& mpe = groups_.front().mpe();
    LaunchTimes times{.called = time_.now()};
    times.started = mpe.spawned(times.called);
    memory_.reset(times.started);

    std::vector<const Core*> cpes;
    for (int group = 0; group < groups; ++group)
      cpes.insert(cpes.end(), groups_[group].cores().begin(), groups_[group].cores().end());
    std::optional<Timeline> timeline = make_timeline(pass, times.started);
    SteadyLoops steady_loops(config_, job, static_cast<int>(cpes.size()));
    CoreGroup::Task task{.job = &job, .timeline = timeline ? &*timeline : nullptr};
    if (pass.fast && !job.computes_vectors) {
      if (std::ranges::all_of(groups_, &CoreGroup::can_replay)) {
        pass.regions.start(job, config_.cpe.icache);
        task.regions = &pass.regions;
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
