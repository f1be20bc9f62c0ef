// Everything between the cores and the DRAM: each core group's DMA engine and memory controller, and the
// crossbar that joins them.
#pragma once

#include <functional>
#include <memory>
#include <systemc>

#include "models/config/config.h"
#include "models/dma/requests.h"
#include "models/memory/clock.h"

namespace swsim {

/// Times are cycles of `Clock` since SystemC's time 0. A core may run ahead of SystemC's time and submit in
/// any order relative to other cores, but never behind it: a request for cycle t arrives by SystemC time t.
/// So a core that a reply for cycle r wakes must run by SystemC time r. The memory system itself runs ahead
/// as far as the next pending SystemC activity or reply allows.
class MemoryPort : public virtual sc_core::sc_interface {
 public:
  /// The CPE stalls by itself while `dma.queue_depth` of its requests are unanswered.
  virtual void submit(const DmaRequest& request) = 0;
  virtual void submit(const DirectAccess& access) = 0;
};

class MemoryController;
using ControllerFactory = std::function<std::unique_ptr<MemoryController>(const char* name, const Config&)>;

class MemorySystem : public sc_core::sc_module, public MemoryPort {
 public:
  /// Where there is no factory, or it gives null, a controller is a Ddr3Controller.
  MemorySystem(const sc_core::sc_module_name& name, const Config& chip, ReplyListener& listener,
               const ControllerFactory& make_controller = {});
  ~MemorySystem() override;

  void submit(const DmaRequest& request) override;
  void submit(const DirectAccess& access) override;

  /// Returns banks, refresh phase, arbiters and statistics to their first state, as of cycle `now`. Call it
  /// before each launch, so that equal launches take equal time.
  void reset(Cycles now);
  /// Whether every request has had its reply.
  bool drained() const;
  /// Counts a transaction when it is scheduled, a little ahead of SystemC's time.
  MemoryStatistics statistics(int group) const;
  /// The same for the whole chip.
  MemoryStatistics statistics() const;

  /// From now on gives every DRAM transaction to `sink`, with cycles since `origin`. An empty one ends that.
  void trace(const MemoryTrace& sink, Cycles origin);
  /// Hands over the transactions that are still held back. Call it once the memory system is drained.
  void flush_trace();

 private:
  struct Parts;
  [[noreturn]] void run();
  void serve();
  void guard(const std::function<void()>& work);
  template <class Request>
  void pass_to_engine(const Request& request);
  void wake_for(Ticks step);

  std::unique_ptr<Parts> parts_;
};

}  // namespace swsim
