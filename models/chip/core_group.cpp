#include "models/chip/core_group.h"

#include <fmt/core.h>

#include <map>

namespace swsim::cores {

CoreGroup::CoreGroup(const sc_core::sc_module_name& name, const Config& config, int index, Join& join,
                     const Replacements& replacements)
    : sc_module(name),
      config_(config),
      index_(index),
      stock_(!replacements.cpe && !replacements.row_bus && !replacements.column_bus),
      join_(join),
      time_(config),
      mpe_("mpe", config, index, join),
      mesh_(config, *this, replacements.row_bus, replacements.column_bus),
      shared_cache_(config.cpe.fetch),
      waits_(config.cpes_per_group()) {
  GroupInterface& self = *this;
  const auto shared_config = std::make_shared<const Config>(config);
  for (int row = 0; row < config.mesh.rows; ++row) {
    for (int column = 0; column < config.mesh.columns; ++column) {
      const std::string cpe_name = fmt::format("cpe{}", cpes_.size());
      Cpe& cpe =
          *cpes_.emplace_back(replacements.cpe ? make_module(replacements.cpe, cpe_name, config)
                                               : std::make_unique<Cpe>(cpe_name.c_str(), shared_config));
      cpe.place({index, row, column}, replacements.ldm);
      cpe.row_bus(mesh_.bus(Bus::kRow, row));
      cpe.column_bus(mesh_.bus(Bus::kColumn, column));
      cpe.group(self);
      cpe.mpe(mpe_);
      mpe_.cpes(cpe);
      cores_.push_back(&cpe.core());
    }
  }
  mpe_.memory(memory);
  SC_HAS_PROCESS(CoreGroup);
  SC_METHOD(activate);
  sensitive << wake_;
  dont_initialize();
}

bool CoreGroup::can_replay() const {
  return std::ranges::all_of(cpes_,
                             [](const auto& cpe) { return cpe->can_replay() && cpe->ldm().can_replay(); }) &&
         std::ranges::all_of(mesh_.buses(), [](const auto& bus) { return bus->can_replay(); });
}

void CoreGroup::load(Job& job) {
  shared_cache_.reset(job.code.bytes(), false);
  for (Core* core : cores_) core->load(job);
}

void CoreGroup::prepare(const Task& task) {
  task_ = task;
  task.job->sampled = task.job->sampled || task.timeline != nullptr;
  mesh_.reset(task.job->computes_vectors);
  if (task.job->supervisor == nullptr) {
    shared_cache_.reset(task.job->code.bytes(), task.job->warm);
  } else {
    for (Core* core : cores_) core->rest();
  }
  if (task.regions == nullptr) return;
  if (!replayer_) replayer_.emplace(config_, cores_, mesh_, stock_, ready_);
  replayer_->start(*task.regions);
}

void CoreGroup::schedule(int cpe, Cycles time) {
  ready_.push_back(cpe);
  if (++unfinished_ == 1 || task_.job->supervisor != nullptr) wake_.notify(time_.until(time));
}

void CoreGroup::activate() {
  if (task_.job != nullptr) join_.guard([this] { settle(); });
}

/// Runs until every CPE waits for something that only the passing of SystemC's time can bring.
void CoreGroup::settle() {
  const Cycles now = time_.now();
  wake_sleepers(now);
  const bool meets = task_.regions != nullptr;
  Cycles undecided = kNever;
  for (;;) {
    run_ready(now);
    // With every CPE stopped, none can put or fetch anything before the earliest put or fetch that is waiting
    // for its turn, unless something from outside wakes it sooner.
    const Cycles fetch = next_fetch();
    const Cycles put = mesh_.undecided();
    undecided = std::min(fetch, put);
    if (undecided != kNever && (undecided <= now || waiting_ == 0) &&
        (!meets || (fetch <= put ? fetch <= replayer_->earliest() : put < replayer_->quiet_until()))) {
      fetch <= put ? grant_fetch(fetch) : mesh_.decide(put);
    } else if (!meets || !replayer_->release_all()) {
      break;
    }
  }
  if (task_.timeline != nullptr) task_.timeline->sample_memory(now);
  const Cycles next = std::min(undecided, wake_sleepers(now));
  if (next != kNever) wake_.notify(time_.until(next));
  if (next != kNever || unanswered_ > 0) return;
  if (unfinished_ > 0 && task_.job->supervisor != nullptr) return;
  if (unfinished_ > 0) report_deadlock();
  check_buses();
  if (task_.ended) task_.ended();
  task_ = {};
}

void CoreGroup::run_ready(Cycles now) {
  while (!ready_.empty()) {
    running_.swap(ready_);
    for (const int cpe : running_) run(cpe, now);
    running_.clear();
    mesh_.advance();
  }
}

void CoreGroup::run(int cpe, Cycles now) {
  Stop stop = cpes_[cpe]->run(now);
  while (stop == Stop::kAtLoop || stop == Stop::kLoopTurn || stop == Stop::kLoopExit ||
         stop == Stop::kBlockTurn) {
    if (!follow_loop(*cores_[cpe], stop)) return;
    stop = cpes_[cpe]->run(now);
  }
  if (stop == Stop::kBus) return;
  if (stop == Stop::kFetch) return fetchers_.push_back(cpe);
  if (stop == Stop::kFinished) {
    --unfinished_;
    if (task_.steady_loops != nullptr) task_.steady_loops->finish(number_of(*cores_[cpe]));
    return;
  }
  waits_[cpe] = stop;
  ++waiting_;
  if (stop == Stop::kClock) sleepers_.push_back(cpe);
}

bool CoreGroup::follow_loop(Core& core, Stop stop) {
  // The CPEs of a team may each be in another block.
  if (stop == Stop::kBlockTurn) return replayer_->arrive(core, stop, nullptr);
  const Op* const pc = core.state().pc;
  const Op* loop = stop == Stop::kAtLoop ? pc : pc - 1;
  if (stop == Stop::kLoopExit) loop += loop->jump;
  if (!task_.steady_loops->follows(loop)) return replayer_->arrive(core, stop, loop);
  task_.steady_loops->arrive(number_of(core), core, stop, loop);
  return true;
}

Cycles CoreGroup::next_fetch() const {
  Cycles next = kNever;
  for (const int cpe : fetchers_) next = std::min(next, cores_[cpe]->wake_time());
  return next;
}

/// The others that want the same line run next, and find it on its way.
void CoreGroup::grant_fetch(Cycles time) {
  const auto order = [&](int cpe) { return std::pair(cores_[cpe]->wake_time() != time, cpe); };
  Core& first = *cores_[*std::ranges::min_element(fetchers_, {}, order)];
  first.grant_fetch();
  ready_.push_back(first.index());
  std::erase_if(fetchers_, [&](int cpe) {
    const bool same = first.line_of(cores_[cpe]->state().pc) == first.line_of(first.state().pc);
    if (same && cpe != first.index()) ready_.push_back(cpe);
    return same;
  });
}

Cycles CoreGroup::wake_sleepers(Cycles now) {
  Cycles next = kNever;
  std::erase_if(sleepers_, [&](int cpe) {
    const Cycles time = cores_[cpe]->wake_time();
    if (time <= now) {
      resume(cpe);
    } else {
      next = std::min(next, time);
    }
    return time <= now;
  });
  return next;
}

void CoreGroup::resume(int cpe) {
  waits_[cpe].reset();
  --waiting_;
  ready_.push_back(cpe);
}

template <class Visit>
void CoreGroup::for_each_receiver(const DmaRequest& request, Visit visit) {
  if (request.kind != DmaRequest::Kind::kBroadcast) return visit(*cores_[request.cpe]);
  for (Core* core : cores_) {
    if ((request.rows >> core->position().row & 1) != 0) visit(*core);
  }
}

void CoreGroup::request(const DmaRequest& request, const Transfer& transfer) {
  for_each_receiver(request, [&](Core& core) {
    core.expect(transfer);
    if (request.size == 0 && waits_[core.index()] == Stop::kReply) resume(core.index());
  });
  if (request.size == 0) return;
  ++unanswered_;
  memory->submit(request);
}

void CoreGroup::dma_done(const DmaRequest& request, Cycles time) {
  if (join_.failed()) return;
  cores_[request.cpe]->finish_request(time);
  if (waits_[request.cpe] == Stop::kReply) resume(request.cpe);
  const Job& job = *task_.job;
  for_each_receiver(request, [&](Core& core) {
    job.memory->move(request, core.ldm(), job.computes_vectors);
    core.ldm().answer(request.cpe, time);
    if (waits_[core.index()] == Stop::kReply) resume(core.index());
  });
  if (--unanswered_ == 0 || !ready_.empty()) wake_.notify(time_.until(time));
}

void CoreGroup::access(const DirectAccess& access) {
  ++unanswered_;
  memory->submit(access);
}

void CoreGroup::access_done(const DirectAccess& access, Cycles time) {
  if (join_.failed()) return;
  if (access.from_mpe) return mpe_.access_done(access, time);
  --unanswered_;
  cores_[access.cpe]->finish_access(time);
  resume(access.cpe);
  wake_.notify(time_.until(time));
}

void CoreGroup::notice_write(Cycles time) {
  for (Core* core : cores_) {
    if (!core->is_watching() || !core->notice_write(time)) continue;
    if (waits_[core->index()] == Stop::kReply) resume(core->index());
    wake_.notify(time_.until(time));
  }
}

void CoreGroup::sample(const Core& core) {
  if (task_.timeline != nullptr && !(replayer_ && replayer_->runs_stand_ins()))
    task_.timeline->sample_cpe(number_of(core), core);
}

void CoreGroup::report_deadlock() const {
  constexpr int kMostListed = 5;
  std::map<const Op*, std::vector<const Core*>> stuck;
  const Core* culprit = nullptr;
  for (const Core* core : cores_) {
    const Core& cpe = *core;
    const Action action = cpe.state().pc->action;
    stuck[cpe.state().pc].push_back(&cpe);
    if (action == Action::kEnd) continue;
    // Those in a barrier usually wait for one that is stuck elsewhere.
    if (culprit == nullptr ||
        (culprit->state().pc->action == Action::kBarrier && action != Action::kBarrier)) {
      culprit = &cpe;
    }
  }
  std::string cause = "deadlock: it " + culprit->describe_wait();
  int listed = 0;
  for (auto& entry : stuck) {
    std::erase(entry.second, culprit);
    if (entry.second.empty() || ++listed > kMostListed) continue;
    const Core& cpe = *entry.second.front();
    cause += fmt::format("\n  {} {}", cpe.name(), cpe.describe_wait());
    if (entry.first->action != Action::kEnd) cause += " at " + cpe.place(*entry.first);
    if (entry.second.size() > 1) cause += fmt::format(", like {} more", entry.second.size() - 1);
  }
  culprit->fault(*culprit->state().pc, cause);
}

void CoreGroup::check_buses() {
  for (const auto& each : mesh_.buses()) {
    RegisterBus& bus = *each;
    for (int position = 0; position < bus.size(); ++position) {
      const BusPort& port = bus.port(position);
      if (port.receive.empty()) continue;
      const Fifo::Slot& item = port.receive.front();
      const Core& sender = *cores_[bus.port(item.sender).cpe];
      const Op& put = task_.job->code.ops[item.instruction];
      const auto cause = [&] {
        return fmt::format("the bus is not drained: {} ended without getting this item",
                           cores_[port.cpe]->name());
      };
      if (task_.job->supervisor == nullptr) sender.fault(put, cause());
      task_.job->supervisor->warn(sender, put, cause);
    }
  }
}

}  // namespace swsim::cores
