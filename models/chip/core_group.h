// A core group: its MPE, its CPEs and the buses between them. The DMA engine is part of the memory system.
#pragma once

#include <deque>
#include <systemc>

#include "models/chip/timeline.h"
#include "models/mpe/mpe.h"
#include "models/replay/replayer.h"
#include "models/replay/steady_loops.h"

namespace swsim::cores {

/// One SystemC process runs all CPEs of the group, each as far ahead as it can go: a process for each would
/// cost more in activations than the instructions do.
class CoreGroup : public sc_core::sc_module, private CorePort {
 public:
  /// What a launch on the CPEs is run with. All but the job may be null.
  struct Task {
    Job* job = nullptr;
    RegionLibrary* regions = nullptr;
    SteadyLoops* steady_loops = nullptr;
    Timeline* timeline = nullptr;
  };

  sc_core::sc_port<MemoryPort> memory{"memory"};

  CoreGroup(const sc_core::sc_module_name& name, const Config& config, int index, Join& join);

  /// Starts every CPE at `time`. The group arrives at the join when they have ended and have their replies.
  void start(const Task& task, Cycles time);

  void dma_done(const DmaRequest& request, Cycles time);
  void access_done(const DirectAccess& access, Cycles time);

  Mpe& mpe() { return mpe_; }
  const std::deque<Cpe>& cpes() const { return cpes_; }

 private:
  void activate();
  void settle();
  void run_ready(Cycles now);
  void run(Cpe& cpe, Cycles now);
  bool follow_loop(Cpe& cpe, Stop stop);
  /// Wakes the CPEs whose time has come, and returns when the next one's does.
  Cycles wake_sleepers(Cycles now);
  void resume(int cpe);
  int number_of(const Cpe& cpe) const { return index_ * config_.cpes_per_group() + cpe.index(); }
  template <class Visit>
  void for_each_receiver(const DmaRequest& request, Visit visit);

  void request(const DmaRequest& request, const Transfer& transfer) override;
  std::optional<Completion> access(const DirectAccess& access) override;
  void sample(const Cpe& cpe) override;

  [[noreturn]] void report_deadlock() const;
  void check_buses();

  const Config& config_;
  int index_;
  Join& join_;
  Timebase time_;
  sc_core::sc_event wake_;
  Mpe mpe_;
  std::vector<int> ready_;
  std::vector<int> running_;
  Mesh mesh_;
  std::deque<Cpe> cpes_;
  std::optional<Replayer> replayer_;

  Task task_;
  std::vector<std::optional<Stop>> waits_;  ///< by CPE: kReply, kAccess or kClock
  std::vector<int> sleepers_;               ///< those with kClock
  int waiting_ = 0;
  int unfinished_ = 0;
  int unanswered_ = 0;
  Cycles end_ = 0;
};

}  // namespace swsim::cores
