#include "models/dma/memory_system.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "models/base/error.h"
#include "models/dma/engine.h"
#include "models/dma/trace_buffer.h"
#include "models/memory/controller.h"
#include "models/memory/crossbar.h"

namespace swsim {

struct MemorySystem::Parts {
  Parts(const Config& config, ReplyListener& replies)
      : clock(config),
        transaction(config.dma.transaction),
        listener(replies),
        lookahead(clock.ticks(std::min(config.dma.startup, config.memory.direct_latency))),
        crossbar("crossbar", config) {}

  Clock clock;
  Bytes transaction;
  ReplyListener& listener;
  Ticks lookahead;  ///< nothing that a core submits, and no answer, reaches an engine sooner
  Crossbar crossbar;
  std::vector<std::unique_ptr<DmaEngine>> engines;
  std::vector<std::unique_ptr<MemoryController>> controllers;
  std::optional<Couriers> couriers;  ///< the stock controller never waits, and is called without them
  std::optional<TraceBuffer> trace;
  sc_core::sc_event wake;
  Ticks wake_step = kNever;  ///< the step for which `wake` is pending
  bool failed = false;
};

MemorySystem::MemorySystem(const sc_core::sc_module_name& name, const Config& chip, ReplyListener& listener,
                           const ControllerFactory& make_controller)
    : sc_module(name) {
  const Config config = widened(chip);
  parts_ = std::make_unique<Parts>(config, listener);
  Parts& parts = *parts_;
  bool replaced = false;
  for (int group = 0; group < config.core_groups; ++group) {
    const std::string engine_name = "dma" + std::to_string(group);
    const std::string controller_name = "controller" + std::to_string(group);
    parts.engines.push_back(std::make_unique<DmaEngine>(engine_name.c_str(), config, listener));
    auto controller = make_controller ? make_controller(controller_name.c_str(), config) : nullptr;
    replaced = replaced || controller != nullptr;
    if (!controller) controller = std::make_unique<Ddr3Controller>(controller_name.c_str(), config);
    parts.engines.back()->socket.bind(parts.crossbar.groups[group]);
    parts.crossbar.controllers[group].bind(controller->socket);
    parts.controllers.push_back(std::move(controller));
  }
  if (replaced) {
    parts.couriers.emplace(config, [this](const std::function<void()>& work) { guard(work); });
    parts.lookahead = std::min(parts.lookahead, parts.clock.ticks(config.memory.crossbar));
    for (const auto& engine : parts.engines) {
      engine->post_to(*parts.couriers, [this, answered = engine.get()] { wake_for(answered->next_step()); });
    }
  }
  SC_HAS_PROCESS(MemorySystem);
  SC_THREAD(run);
  sensitive << parts.wake;
  dont_initialize();
}

MemorySystem::~MemorySystem() = default;

template <class Request>
void MemorySystem::pass_to_engine(const Request& request) {
  DmaEngine& engine = *parts_->engines[request.group];
  engine.submit(request);
  wake_for(engine.next_step());
}

void MemorySystem::submit(const DmaRequest& request) {
  pass_to_engine(request);
}

void MemorySystem::submit(const DirectAccess& access) {
  pass_to_engine(access);
}

void MemorySystem::wake_for(Ticks step) {
  if (step >= parts_->wake_step) return;
  const Ticks now = to_ticks(sc_core::sc_time_stamp());
  if (step < now) throw SimulationFault("a request reached the memory system after its time");
  parts_->wake_step = step;
  parts_->wake.notify(to_sc_time(step - now));
}

void MemorySystem::guard(const std::function<void()>& work) {
  if (parts_->failed) return;
  std::exception_ptr error;
  try {
    work();
  } catch (const std::exception&) {
    error = std::current_exception();
  }
  if (error && !std::exchange(parts_->failed, true)) parts_->listener.memory_failed(error);
}

void MemorySystem::run() {
  const std::function<void()> work = [this] { serve(); };
  while (true) {
    guard(work);
    wait();
  }
}

/// Steps the engines in order of time, until a core might still submit something that comes earlier.
void MemorySystem::serve() {
  Parts& parts = *parts_;
  const auto next_activity = [] {
    const auto idle = std::min<sc_dt::uint64>(sc_core::sc_time_to_pending_activity().value(), kNever / 4);
    return to_ticks(sc_core::sc_time_stamp()) + static_cast<Ticks>(idle);
  };
  Ticks cores_wake = next_activity();
  while (true) {
    DmaEngine* first = parts.engines.front().get();
    Ticks step = kNever;
    // No branch: the host could not guess it.
    for (const auto& engine : parts.engines) {
      first = engine->next_step() < step ? engine.get() : first;
      step = std::min(step, engine->next_step());
    }
    if (step >= cores_wake + parts.lookahead) {
      parts.wake_step = kNever;
      wake_for(step);
      return;
    }
    cores_wake = std::min(cores_wake, first->step());
    if (parts.couriers) {
      // By then each of the step's transactions has its answer, or its controller waits.
      wait(sc_core::SC_ZERO_TIME);
      if (parts.failed) return;
      cores_wake = next_activity();
    }
  }
}

void MemorySystem::reset(Cycles now) {
  for (const auto& engine : parts_->engines) engine->reset();
  parts_->crossbar.reset();
  for (const auto& controller : parts_->controllers) controller->reset(parts_->clock.ticks(now));
}

bool MemorySystem::drained() const {
  return std::all_of(parts_->engines.begin(), parts_->engines.end(),
                     [](const auto& engine) { return engine->drained(); });
}

MemoryStatistics MemorySystem::statistics(int group) const {
  const DmaEngine& engine = *parts_->engines[group];
  const DramStatistics dram = parts_->controllers[group]->statistics();
  MemoryCounts counts = all_counts(*parts_->controllers[group], parts_->clock);
  counts.add(engine.counts());
  counts.add(parts_->crossbar.counts(group));
  return {.dma_requested_bytes = engine.requested_bytes(),
          .dma_delivered_bytes = engine.delivered_bytes(),
          .dram_read_bytes = dram.read_bytes,
          .dram_write_bytes = dram.write_bytes,
          .row_misses = dram.row_misses,
          .turnarounds = dram.turnarounds,
          .refreshes = dram.refreshes,
          .counts = counts,
          .replaced = parts_->couriers.has_value()};
}

MemoryStatistics MemorySystem::statistics() const {
  MemoryStatistics total = statistics(0);
  for (int group = 1; group < std::ssize(parts_->engines); ++group) {
    const MemoryStatistics part = statistics(group);
    total.dma_requested_bytes += part.dma_requested_bytes;
    total.dma_delivered_bytes += part.dma_delivered_bytes;
    total.dram_read_bytes += part.dram_read_bytes;
    total.dram_write_bytes += part.dram_write_bytes;
    total.row_misses += part.row_misses;
    total.turnarounds += part.turnarounds;
    total.refreshes += part.refreshes;
    total.counts.add(part.counts);
  }
  return total;
}

void MemorySystem::trace(const MemoryTrace& sink, Cycles origin) {
  Parts& parts = *parts_;
  parts.trace.reset();
  parts.crossbar.observe(nullptr);
  if (!sink) return;
  parts.trace.emplace(sink);
  parts.crossbar.observe([&parts, origin](int controller, const Transaction& sent) {
    const Cycles settled = parts.clock.cycles(to_ticks(sc_core::sc_time_stamp())) - origin;
    const auto add = [&](bool write) {
      parts.trace->add(
          {parts.clock.cycles(sent.time) - origin, controller, write, sent.address & -parts.transaction},
          settled);
    };
    if (sent.write && parts.controllers[controller]->merges(sent.address, sent.bytes)) add(false);
    add(sent.write);
  });
}

void MemorySystem::flush_trace() {
  if (parts_->trace) parts_->trace->flush();
}

}  // namespace swsim
