#include "models/chip/hosted_chip.h"

#include "models/chip/hardware.h"

namespace swsim {

using namespace cores;

class HostedChip::Parts : public sc_core::sc_module, public Hardware {
 public:
  Parts(const sc_core::sc_module_name& name, const Config& config, Job& job)
      : sc_module(name), Hardware(config, {}), job_(job), one_group_(config), spawns_(config.core_groups) {
    one_group_.core_groups = 1;
  }

  void load() {
    for (CoreGroup& group : groups_) group.load(job_);
  }

  void spawn(int group, int first, int count, Cycles time, std::int64_t spans) {
    CoreGroup& cpes = groups_[group];
    time = std::max(time, time_.now());
    if (!is_running(group)) {
      const Cycles started = cpes.mpe().spawned(time);
      if (std::ranges::none_of(spawns_, &std::optional<Running>::has_value)) {
        memory_.reset(started);
        counted_ = {};
      }
      Running& running = spawns_[group].emplace(Running{.times = {time, started}});
      if (spans > 0) running.timeline.emplace(one_group_, spans, started, probe(group));
      cpes.prepare({.job = &job_,
                    .timeline = running.timeline ? &*running.timeline : nullptr,
                    .first_group = group,
                    .ended = [this, group] {
                      ended_.push_back(group);
                      sc_core::sc_pause();
                    }});
    }
    spawns_[group]->cpes = std::max(spawns_[group]->cpes, first + count);
    join_.guard([&] { cpes.mpe().spawn(job_, time, first, count); });
  }

  std::vector<Spawn> advance(Cycles limit) {
    if (limit == kNever) {
      if (sc_core::sc_pending_activity()) sc_core::sc_start();
    } else if (next_activity() < limit) {
      // The memory system runs ahead as far as the next event, and at the limit the host may give it work.
      limit_.notify(time_.until(limit));
      sc_core::sc_start(time_.until(limit));
      limit_.cancel();
    }
    if (join_.failed()) join_.wait();
    std::vector<Spawn> spawns;
    for (const int group : std::exchange(ended_, {})) spawns.push_back(finish(group, true));
    return spawns;
  }

  void notice_writes(Cycles time) {
    for (int group = 0; group < config_.core_groups; ++group) {
      if (is_running(group)) groups_[group].notice_write(time);
    }
  }

  bool is_running(int group) const { return spawns_[group].has_value(); }

  Cycles next_activity() const {
    if (!sc_core::sc_pending_activity()) return kNever;
    return Clock(config_).cycles(
        static_cast<Ticks>((sc_core::sc_time_stamp() + sc_core::sc_time_to_pending_activity()).value()));
  }

  const CoreGroup& group(int index) const { return groups_[index]; }
  const CoreGroup& first_running() const {
    return groups_[std::ranges::find_if(spawns_, &std::optional<Running>::has_value) - spawns_.begin()];
  }

  std::vector<Spawn> abandon() {
    std::vector<Spawn> spawns;
    for (int group = 0; group < config_.core_groups; ++group) {
      if (is_running(group)) spawns.push_back(finish(group, false));
    }
    return spawns;
  }

  void dma_done(const DmaRequest& request, Cycles time) override {
    Hardware::dma_done(request, time);
    notice_writes(time);
  }
  void access_done(const DirectAccess& access, Cycles time) override {
    Hardware::access_done(access, time);
    if (access.write) notice_writes(time);
  }

 private:
  struct Running {
    LaunchTimes times;
    int cpes = 0;  ///< one more than the last that was called
    std::optional<Timeline> timeline;
  };

  static MemoryStatistics since(MemoryStatistics now, const MemoryStatistics& earlier) {
    now.dma_delivered_bytes -= earlier.dma_delivered_bytes;
    now.dram_read_bytes -= earlier.dram_read_bytes;
    now.dram_write_bytes -= earlier.dram_write_bytes;
    now.counts.add(earlier.counts, -1);
    return now;
  }

  Timeline::MemoryProbe probe(int group) {
    return [this, group, start = memory_.statistics(group)](int) {
      return since(memory_.statistics(group), start);
    };
  }

  Spawn finish(int group, bool whole) {
    Running& running = *spawns_[group];
    const std::vector<const Core*> cpes(groups_[group].cores().begin(),
                                        groups_[group].cores().begin() + running.cpes);
    LaunchTimes& times = running.times;
    times.ended = std::max(times.started, whole ? 0 : time_.now());
    for (const Core* cpe : cpes) times.ended = std::max(times.ended, cpe->end_time());
    times.joined = times.ended + (whole ? config_.mpe.join : 0);
    const MemoryStatistics total = memory_.statistics();
    Spawn spawn{group, times.called, summarise_cpes(one_group_, cpes, times, {}, since(total, counted_))};
    counted_ = total;
    if (running.timeline) spawn.result.timeline = running.timeline->finish(cpes, times, {});
    spawns_[group].reset();
    return spawn;
  }

  Job& job_;
  Config one_group_;
  std::vector<std::optional<Running>> spawns_;  ///< by group
  std::vector<int> ended_;
  MemoryStatistics counted_;
  sc_core::sc_event limit_;
};

HostedChip::HostedChip(const Config& config, Job& job)
    : parts_(std::make_unique<Parts>("chip", config, job)) {
  // Standard output is the program's.
  sc_core::sc_report_handler::set_actions(sc_core::SC_WARNING, sc_core::SC_DO_NOTHING);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  parts_->load();
}

HostedChip::~HostedChip() = default;

void HostedChip::spawn(int group, int first, int count, Cycles time, std::int64_t timeline_spans) {
  parts_->spawn(group, first, count, time, timeline_spans);
}

std::vector<HostedChip::Spawn> HostedChip::advance(Cycles limit) {
  return parts_->advance(limit);
}

void HostedChip::notice_writes(Cycles time) {
  parts_->notice_writes(time);
}

bool HostedChip::is_running(int group) const {
  return parts_->is_running(group);
}

Cycles HostedChip::next_activity() const {
  return parts_->next_activity();
}

LdmStore& HostedChip::ldm(int group, int cpe) {
  return parts_->group(group).cores()[cpe]->ldm();
}

void HostedChip::report_deadlock() const {
  parts_->first_running().report_deadlock();
}

std::vector<HostedChip::Spawn> HostedChip::abandon() {
  return parts_->abandon();
}

}  // namespace swsim
