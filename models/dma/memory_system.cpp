#include "models/dma/memory_system.h"

#include <algorithm>
#include <string>

#include "models/base/error.h"
#include "models/dma/engine.h"
#include "models/memory/controller.h"
#include "models/memory/crossbar.h"

namespace swsim {

struct MemorySystem::Parts {
  explicit Parts(const Config& config)
      : clock(config),
        lookahead(clock.ticks(std::min(config.dma.startup, config.memory.direct_latency))),
        crossbar("crossbar", config) {}

  Clock clock;
  Ticks lookahead;  ///< nothing that a core submits reaches an engine sooner
  Crossbar crossbar;
  std::vector<std::unique_ptr<DmaEngine>> engines;
  std::vector<std::unique_ptr<MemoryController>> controllers;
  sc_core::sc_event wake;
  Ticks wake_step = kNever;  ///< the step for which `wake` is pending
};

MemorySystem::MemorySystem(const sc_core::sc_module_name& name, const Config& config, ReplyListener& listener,
                           const ControllerFactory& make_controller)
    : sc_module(name), parts_(std::make_unique<Parts>(config)) {
  for (int group = 0; group < config.core_groups; ++group) {
    const std::string engine = "dma" + std::to_string(group);
    const std::string controller = "controller" + std::to_string(group);
    parts_->engines.push_back(std::make_unique<DmaEngine>(engine.c_str(), config, listener));
    parts_->controllers.push_back(make_controller
                                      ? make_controller(controller.c_str(), config)
                                      : std::make_unique<Ddr3Controller>(controller.c_str(), config));
    parts_->engines.back()->socket.bind(parts_->crossbar.groups[group]);
    parts_->crossbar.controllers[group].bind(parts_->controllers.back()->socket);
  }
  SC_HAS_PROCESS(MemorySystem);
  SC_METHOD(serve);
  sensitive << parts_->wake;
  dont_initialize();
}

MemorySystem::~MemorySystem() = default;

void MemorySystem::submit(const DmaRequest& request) {
  DmaEngine& engine = *parts_->engines[request.group];
  engine.submit(request);
  wake_for(engine.next_step());
}

void MemorySystem::submit(const DirectAccess& access) {
  DmaEngine& engine = *parts_->engines[access.group];
  engine.submit(access);
  wake_for(engine.next_step());
}

void MemorySystem::wake_for(Ticks step) {
  if (step >= parts_->wake_step) return;
  const Ticks now = to_ticks(sc_core::sc_time_stamp());
  if (step < now) throw SimulationFault("a request reached the memory system after its time");
  parts_->wake_step = step;
  parts_->wake.notify(to_sc_time(step - now));
}

/// Steps the engines in order of time, until a core might still submit something that comes earlier.
void MemorySystem::serve() {
  Parts& parts = *parts_;
  const sc_dt::uint64 idle =
      std::min<sc_dt::uint64>(sc_core::sc_time_to_pending_activity().value(), kNever / 4);
  Ticks cores_wake = to_ticks(sc_core::sc_time_stamp()) + static_cast<Ticks>(idle);
  while (true) {
    DmaEngine* first = parts.engines.front().get();
    for (const auto& engine : parts.engines) {
      if (engine->next_step() < first->next_step()) first = engine.get();
    }
    if (first->next_step() >= cores_wake + parts.lookahead) {
      parts.wake_step = kNever;
      wake_for(first->next_step());
      return;
    }
    cores_wake = std::min(cores_wake, first->step());
  }
}

void MemorySystem::reset(Cycles now) {
  for (const auto& engine : parts_->engines) engine->reset();
  parts_->crossbar.reset();
  for (const auto& controller : parts_->controllers) controller->reset(parts_->clock.ticks(now));
}

bool MemorySystem::drained() const {
  return std::all_of(parts_->engines.begin(), parts_->engines.end(),
                     [](const auto& engine) { return engine->next_step() == kNever; });
}

MemoryStatistics MemorySystem::statistics(int group) const {
  const DmaEngine& engine = *parts_->engines[group];
  const DramStatistics dram = parts_->controllers[group]->statistics();
  return {.dma_requested_bytes = engine.requested_bytes(),
          .dma_delivered_bytes = engine.delivered_bytes(),
          .dram_read_bytes = dram.read_bytes,
          .dram_write_bytes = dram.write_bytes,
          .row_misses = dram.row_misses,
          .turnarounds = dram.turnarounds,
          .refreshes = dram.refreshes};
}

}  // namespace swsim
