// The management processing element: launches and joins its group's CPEs, and does serial work.
#pragma once

#include <systemc>

#include "models/cpe/cpe.h"
#include "models/dma/memory_system.h"
#include "models/mpe/cache.h"
#include "models/mpe/join.h"

namespace swsim::cores {

/// Serial work issues under a CPE's rules. A load that misses both caches stops the core until its line has
/// come; a store that misses does so only when `mpe.misses` fills are in flight.
class Mpe : public sc_core::sc_module, public JoinInterface, private CorePort {
 public:
  sc_core::sc_port<MemoryPort> memory{"memory"};
  sc_core::sc_port<LaunchInterface, 0> cpes{"cpes"};

  Mpe(const sc_core::sc_module_name& name, const Config& config, int group, Join& join);

  /// When the CPEs start if the MPE calls them at `time`.
  Cycles spawned(Cycles time) const { return time + config_.mpe.launch; }
  /// Calls the CPEs at `time`. The MPE arrives at the join `mpe.join` cycles after the last has finished.
  void spawn(Job& job, Cycles time) { spawn(job, time, 0, cpes.size()); }
  void spawn(Job& job, Cycles time, int first, int count);
  void finished(Cycles time) override;

  /// Runs a kernel with cold caches, and ends once its dirty lines are back in memory, where DMA can see
  /// them.
  void start(Job& job, Cycles time);
  const Core& core() const { return core_; }
  void access_done(const DirectAccess& access, Cycles time);

 private:
  void activate();
  void run();
  void flush();

  std::optional<Completion> access(const DirectAccess& access) override;

  /// The latency of a hit, or 0 after starting a fill.
  Cycles fetch(std::int64_t line, bool write, Cycles time);
  void keep_in_l2(std::int64_t line, bool dirty, Cycles time);
  void transfer(std::int64_t line, bool write, Cycles time, std::int64_t tag);
  /// When the fills that the stopped core needs are done; kNever while that is unknown.
  Cycles awaited_fills() const;

  const Config& config_;
  int group_;
  Join& join_;
  Timebase time_;
  sc_core::sc_event wake_;
  LdmStore stack_;
  Core core_;
  Cache l1_;
  Cache l2_;

  bool running_ = false;
  Stop stop_ = Stop::kFinished;
  std::vector<Cycles> fills_;  ///< a ring: when each of the last fills is done
  std::int64_t fills_started_ = 0;
  std::int64_t first_fill_of_access_ = 0;
  bool awaits_data_ = false;
  int unanswered_ = 0;
  int cpes_running_ = 0;
  Cycles end_ = 0;
};

}  // namespace swsim::cores
