#include "models/chip/simulate.h"

#include "models/base/error.h"
#include "models/chip/child.h"
#include "models/chip/chip.h"

namespace swsim {
namespace {

/// A chip, and the thread that runs one program on it.
class TestBench : public sc_core::sc_module {
 public:
  TestBench(const sc_core::sc_module_name& name, const Config& config, const Program& program,
            const SimulationOptions& options)
      : sc_module(name), chip_("chip", config, options.replacements), program_(program), options_(options) {
    constexpr std::size_t kStackBytes = 1 << 20;
    SC_HAS_PROCESS(TestBench);
    SC_THREAD(run);
    set_stack_size(kStackBytes);
  }

  std::vector<LaunchResult> take_results() {
    if (error_) std::rethrow_exception(error_);
    if (!ended_) throw SimulationFault("an end-of-run invariant broke: a request was never answered");
    return std::move(results_);
  }

 private:
  void run() {
    try {
      results_ = chip_.run(program_, options_);
    } catch (const std::exception&) {
      error_ = std::current_exception();
    }
    ended_ = true;
    sc_core::sc_pause();
  }

  Chip chip_;
  const Program& program_;
  const SimulationOptions& options_;
  std::vector<LaunchResult> results_;
  std::exception_ptr error_;
  bool ended_ = false;
};

std::vector<LaunchResult> simulate_once(const Config& config, const Program& program,
                                        const SimulationOptions& options) {
  const auto simulation = [&](const ProgressCallback& progress) {
    // The caller may have a SystemC model of its own, which the child must not run.
    sc_core::sc_curr_simcontext = sc_core::sc_default_global_context = new sc_core::sc_simcontext;
    SimulationOptions in_child = options;
    in_child.progress = options.progress ? progress : nullptr;
    // The child ends without destroying anything, which is quicker.
    static auto* const bench = new TestBench("swsim", config, program, in_child);
    sc_core::sc_start();
    return bench->take_results();
  };
  return run_in_child(simulation, options.progress);
}

}  // namespace

std::vector<LaunchResult> simulate(const Config& config, const Program& program,
                                   const SimulationOptions& options) {
  try {
    return simulate_once(config, program, options);
  } catch (const UncomputedValue& fault) {
    // The start of a memory trace is written by now.
    if (options.memory_trace) throw;
    SimulationOptions in_full = options;
    in_full.mode = Mode::kExact;
    std::optional<HostMemory> memory;
    try {
      if (options.data == nullptr) in_full.data = &memory.emplace(program);
    } catch (const InputError&) {
      throw fault;  // NOLINT(misc-throw-by-value-catch-by-reference): the arrays do not fit this computer
    }
    if (options.before_rerun) options.before_rerun(fault, memory ? &*memory : nullptr);
    return simulate_once(config, program, in_full);
  }
}

}  // namespace swsim
