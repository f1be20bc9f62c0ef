#include "tests/models/dma/bench.h"

#include <algorithm>
#include <queue>
#include <stdexcept>
#include <utility>

#include "models/memory/blocking.h"
#include "models/process/archive.h"
#include "models/process/tasks.h"

int sc_main(int, char**) {
  return 1;
}

namespace swsim::test {
namespace {

class Bench : public sc_core::sc_module, public ReplyListener {
 public:
  Bench(const sc_core::sc_module_name& name, const Config& config, const ControllerFactory& make_controller)
      : sc_module(name), config_(config), clock_(config), memory_("memory", config, *this, make_controller) {
    SC_HAS_PROCESS(Bench);
    SC_METHOD(advance_woken);
    sensitive << wake_;
    dont_initialize();
  }

  BenchResult run(const BenchScripts& scripts) {
    const Cycles start = std::max(end_, clock_.cycles(to_ticks(sc_core::sc_time_stamp())));
    memory_.reset(start);
    scripts_ = &scripts;
    cores_.assign(scripts.size(), {.time = start});
    at_barrier_.assign(config_.core_groups, {});
    for (std::size_t core = 0; core < cores_.size(); ++core) woken_.push_back(core);
    wake_.notify(sc_core::SC_ZERO_TIME);
    sc_core::sc_start();
    return {memory_.drained() ? end_ - start : -1, memory_.statistics()};
  }

 private:
  struct Core {
    Cycles time = 0;
    std::size_t step = 0;
    std::int64_t submitted = 0;
    std::vector<Cycles> replies;
    bool blocked = false;
  };

  void dma_done(const DmaRequest& request, Cycles time) override { reply(request.tag, time); }
  void access_done(const DirectAccess& access, Cycles time) override { reply(access.tag, time); }

  void reply(std::size_t core, Cycles time) {
    cores_[core].replies.push_back(time);
    end_ = std::max(end_, time);
    if (!std::exchange(cores_[core].blocked, false)) return;
    woken_.push_back(core);
    wake_.notify(to_sc_time(clock_.ticks(time)) - sc_core::sc_time_stamp());
  }

  void advance_woken() {
    while (!woken_.empty()) {
      const std::size_t core = woken_.back();
      woken_.pop_back();
      const std::vector<BenchStep>& script = (*scripts_)[core];
      while (cores_[core].step < script.size() && take(core, script[cores_[core].step])) ++cores_[core].step;
      end_ = std::max(end_, cores_[core].time);
    }
  }

  static bool wait_for(Core& core, std::int64_t unanswered) {
    const std::int64_t needed = core.submitted - unanswered;
    core.blocked = needed > static_cast<std::int64_t>(core.replies.size());
    if (!core.blocked && needed > 0) core.time = std::max(core.time, core.replies[needed - 1]);
    return !core.blocked;
  }

  bool take(std::size_t index, const BenchStep& step) {
    Core& core = cores_[index];
    DmaRequest request = step.request;
    request.group = static_cast<int>(index) / config_.cpes_per_group();
    request.cpe = static_cast<int>(index) % config_.cpes_per_group();
    request.tag = index;
    switch (step.kind) {
      case BenchStep::Kind::kDma:
        if (!wait_for(core, config_.dma.queue_depth - 1)) return false;
        request.time = core.time;
        ++core.submitted;
        memory_.submit(request);
        return true;
      case BenchStep::Kind::kDirect:
        ++core.submitted;
        memory_.submit(DirectAccess{request.kind == DmaRequest::Kind::kPut, false, request.group, request.cpe,
                                    core.time, request.address, request.size, index});
        return true;
      case BenchStep::Kind::kWait:
        return wait_for(core, step.cycles);
      case BenchStep::Kind::kDelay:
        core.time += step.cycles;
        return true;
      case BenchStep::Kind::kBarrier:
        arrive(index, at_barrier_[request.group]);
    }
    return false;
  }

  void arrive(std::size_t index, std::vector<std::size_t>& waiting) {
    waiting.push_back(index);
    if (waiting.size() < config_.cpes_per_group()) return;
    Cycles last = 0;
    for (const std::size_t core : waiting) last = std::max(last, cores_[core].time);
    for (const std::size_t core : waiting) {
      cores_[core].time = last;
      ++cores_[core].step;
      woken_.push_back(core);
    }
    waiting.clear();
  }

  Config config_;
  Clock clock_;
  MemorySystem memory_;
  sc_core::sc_event wake_;
  const BenchScripts* scripts_ = nullptr;
  std::vector<Core> cores_;
  std::vector<std::size_t> woken_;
  std::vector<std::vector<std::size_t>> at_barrier_;
  Cycles end_ = 0;
};

std::string run_in_child(const Config& config, const std::vector<BenchScripts>& runs,
                         const ControllerFactory& make_controller) noexcept {
  Bench bench("bench", config, make_controller);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  std::vector<BenchResult> results;
  results.reserve(runs.size());
  for (const BenchScripts& scripts : runs) results.push_back(bench.run(scripts));
  return to_bytes(results);
}

}  // namespace

std::vector<BenchResult> run_bench(const Config& config, const std::vector<BenchScripts>& runs,
                                   const ControllerFactory& make_controller) {
  std::vector<BenchResult> results;
  run_tasks({.count = 1,
             .work = [&](std::size_t,
                         const ProgressCallback&) { return run_in_child(config, runs, make_controller); },
             .finish =
                 [&](std::size_t, const TaskOutcome& outcome) {
                   results = from_bytes<std::vector<BenchResult>>(outcome.value());
                 }});
  return results;
}

}  // namespace swsim::test
