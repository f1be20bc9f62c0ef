// A core group: its MPE, its CPEs, the buses between them and their shared instruction cache. The DMA engine
// is part of the memory system.
#pragma once

#include <memory>
#include <optional>
#include <systemc>
#include <vector>

#include "models/chip/timeline.h"
#include "models/mpe/mpe.h"
#include "models/replay/replayer.h"
#include "models/replay/steady_loops.h"

namespace swsim::cores {

/// One SystemC process runs all CPEs of the group, each as far ahead as it can go: a process for each would
/// cost more in activations than the instructions do.
class CoreGroup : public sc_core::sc_module, private GroupInterface, private RunQueue {
 public:
  /// What a launch on the CPEs is run with. All but the job may be null.
  struct Task {
    Job* job = nullptr;
    RegionLibrary* regions = nullptr;
    SteadyLoops* steady_loops = nullptr;
    Timeline* timeline = nullptr;
    int first_group = 0;          ///< of the launch, where the timeline's numbers begin
    std::function<void()> ended;  ///< called when the group has nothing left to do
  };

  sc_core::sc_port<MemoryPort> memory{"memory"};

  CoreGroup(const sc_core::sc_module_name& name, const Config& config, int index, Join& join,
            const Replacements& replacements);

  /// Once, for a job with a supervisor.
  void load(Job& job);
  /// Call it before the MPE spawns the job.
  void prepare(const Task& task);
  void dma_done(const DmaRequest& request, Cycles time);
  void access_done(const DirectAccess& access, Cycles time);

  /// Wakes the CPEs that poll a word which was changed at `time`.
  void notice_write(Cycles time);
  /// With a supervisor the group does not do this by itself, as the host may yet end a wait.
  [[noreturn]] void report_deadlock() const;

  Mpe& mpe() { return mpe_; }
  const std::vector<Core*>& cores() const { return cores_; }
  /// Whether every module can be saved and restored.
  bool can_replay() const;

 private:
  void activate();
  void settle();
  void run_ready(Cycles now);
  void run(int cpe, Cycles now);
  bool follow_loop(Core& core, Stop stop);
  /// Wakes the CPEs whose time has come, and returns when the next one's does.
  Cycles wake_sleepers(Cycles now);
  Cycles next_fetch() const;
  void grant_fetch(Cycles time);
  void resume(int cpe);
  int number_of(const Core& core) const {
    return (index_ - task_.first_group) * config_.cpes_per_group() + core.index();
  }
  template <class Visit>
  void for_each_receiver(const DmaRequest& request, Visit visit);

  std::vector<int>& woken() override { return ready_; }
  void schedule(int cpe, Cycles time) override;
  void request(const DmaRequest& request, const Transfer& transfer) override;
  void access(const DirectAccess& access) override;
  SharedInstructionCache& shared_cache() override { return shared_cache_; }
  void sample(const Core& core) override;

  void check_buses();

  const Config& config_;
  int index_;
  bool stock_;
  Join& join_;
  Timebase time_;
  sc_core::sc_event wake_;
  Mpe mpe_;
  std::vector<int> ready_;
  std::vector<int> running_;
  Mesh mesh_;
  SharedInstructionCache shared_cache_;
  std::vector<std::unique_ptr<Cpe>> cpes_;
  std::vector<Core*> cores_;
  std::optional<Replayer> replayer_;

  Task task_;
  std::vector<std::optional<Stop>> waits_;  ///< by CPE: kReply, kAccess or kClock
  std::vector<int> sleepers_;               ///< those with kClock
  std::vector<int> fetchers_;               ///< those that stopped with kFetch
  int waiting_ = 0;
  int unfinished_ = 0;
  int unanswered_ = 0;
};

}  // namespace swsim::cores
