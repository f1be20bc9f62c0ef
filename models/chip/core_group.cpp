#include "models/chip/core_group.h"

#include <fmt/core.h>

#include <map>

namespace swsim::cores {

CoreGroup::CoreGroup(const sc_core::sc_module_name& name, const Config& config, int index, Join& join)
    : sc_module(name),
      config_(config),
      index_(index),
      join_(join),
      time_(config),
      mpe_("mpe", config, index, join),
      mesh_(config, ready_),
      waits_(config.cpes_per_group()) {
  CorePort& port = *this;
  for (int row = 0; row < config.mesh.rows; ++row) {
    for (int column = 0; column < config.mesh.columns; ++column) {
      cpes_.emplace_back(config, Cpe::Position{index, row, column}, port, &mesh_.bus(Bus::kRow, row),
                         &mesh_.bus(Bus::kColumn, column));
    }
  }
  mpe_.memory(memory);
  SC_HAS_PROCESS(CoreGroup);
  SC_METHOD(activate);
  sensitive << wake_;
  dont_initialize();
}

void CoreGroup::start(const Task& task, Cycles time) {
  task_ = task;
  mesh_.reset(task.job->computes_vectors);
  if (task.regions != nullptr) {
    if (!replayer_) replayer_.emplace(config_, cpes_, mesh_, ready_);
    replayer_->start(*task.regions);
  }
  for (Cpe& cpe : cpes_) {
    cpe.start(*task.job, time);
    ready_.push_back(cpe.index());
  }
  unfinished_ = config_.cpes_per_group();
  end_ = time;
  wake_.notify(time_.until(time));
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
    // With every CPE stopped, none can put anything before the earliest put that is waiting for its turn,
    // unless something from outside wakes it sooner.
    undecided = mesh_.undecided();
    if (undecided != kNever && (undecided <= now || waiting_ == 0) &&
        (!meets || undecided < replayer_->quiet_until())) {
      mesh_.decide(undecided);
    } else if (!meets || !replayer_->release_all()) {
      break;
    }
  }
  if (task_.timeline != nullptr) task_.timeline->sample_memory(now);
  const Cycles next = std::min(undecided, wake_sleepers(now));
  if (next != kNever) wake_.notify(time_.until(next));
  if (next != kNever || unanswered_ > 0) return;
  if (unfinished_ > 0) report_deadlock();
  check_buses();
  task_ = {};
  join_.arrive(end_);
}

void CoreGroup::run_ready(Cycles now) {
  while (!ready_.empty()) {
    running_.swap(ready_);
    for (const int cpe : running_) run(cpes_[cpe], now);
    running_.clear();
    mesh_.advance();
  }
}

void CoreGroup::run(Cpe& cpe, Cycles now) {
  Stop stop = cpe.run(now);
  while (stop == Stop::kAtLoop || stop == Stop::kLoopTurn || stop == Stop::kLoopExit) {
    if (!follow_loop(cpe, stop)) return;
    stop = cpe.run(now);
  }
  if (stop == Stop::kBus) return;
  if (stop == Stop::kFinished) {
    --unfinished_;
    end_ = std::max(end_, cpe.elapsed());
    if (task_.steady_loops != nullptr) task_.steady_loops->finish(number_of(cpe));
    return;
  }
  waits_[cpe.index()] = stop;
  ++waiting_;
  if (stop == Stop::kClock) sleepers_.push_back(cpe.index());
}

bool CoreGroup::follow_loop(Cpe& cpe, Stop stop) {
  const Op* const pc = cpe.state().pc;
  const Op* loop = stop == Stop::kAtLoop ? pc : pc - 1;
  if (stop == Stop::kLoopExit) loop += loop->jump;
  if (!task_.steady_loops->follows(loop)) return replayer_->arrive(cpe, stop, loop);
  task_.steady_loops->arrive(number_of(cpe), cpe, stop, loop);
  return true;
}

Cycles CoreGroup::wake_sleepers(Cycles now) {
  Cycles next = kNever;
  std::erase_if(sleepers_, [&](int cpe) {
    const Cycles time = cpes_[cpe].wake_time();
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
  if (request.kind != DmaRequest::Kind::kBroadcast) return visit(cpes_[request.cpe]);
  for (Cpe& cpe : cpes_) {
    if ((request.rows >> cpe.position().row & 1) != 0) visit(cpe);
  }
}

void CoreGroup::request(const DmaRequest& request, const Transfer& transfer) {
  for_each_receiver(request, [&](Cpe& cpe) {
    cpe.ldm().expect(transfer);
    if (request.size == 0 && waits_[cpe.index()] == Stop::kReply) resume(cpe.index());
  });
  if (request.size == 0) return;
  ++unanswered_;
  memory->submit(request);
}

void CoreGroup::dma_done(const DmaRequest& request, Cycles time) {
  if (join_.failed()) return;
  cpes_[request.cpe].finish_request(time);
  if (waits_[request.cpe] == Stop::kReply) resume(request.cpe);
  const Job& job = *task_.job;
  for_each_receiver(request, [&](Cpe& cpe) {
    const auto buffer = static_cast<Bytes>(request.tag);
    job.memory->move(request, cpe.ldm().at(buffer), job.computes_vectors);
    cpe.ldm().answer(request.cpe, time);
    if (waits_[cpe.index()] == Stop::kReply) resume(cpe.index());
  });
  end_ = std::max(end_, time);
  if (--unanswered_ == 0 || !ready_.empty()) wake_.notify(time_.until(time));
}

std::optional<CorePort::Completion> CoreGroup::access(const DirectAccess& access) {
  ++unanswered_;
  memory->submit(access);
  return std::nullopt;
}

void CoreGroup::access_done(const DirectAccess& access, Cycles time) {
  if (join_.failed()) return;
  if (access.from_mpe) return mpe_.access_done(access, time);
  --unanswered_;
  cpes_[access.cpe].finish_access(time);
  resume(access.cpe);
  wake_.notify(time_.until(time));
}

void CoreGroup::sample(const Cpe& cpe) {
  if (task_.timeline != nullptr) task_.timeline->sample_cpe(number_of(cpe), cpe);
}

void CoreGroup::report_deadlock() const {
  constexpr int kMostListed = 5;
  std::map<const Op*, std::vector<const Cpe*>> stuck;
  const Cpe* culprit = nullptr;
  for (const Cpe& cpe : cpes_) {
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
    const Cpe& cpe = *entry.second.front();
    cause += fmt::format("\n  {} {}", cpe.name(), cpe.describe_wait());
    if (entry.first->action != Action::kEnd) cause += " at " + cpe.place(*entry.first);
    if (entry.second.size() > 1) cause += fmt::format(", like {} more", entry.second.size() - 1);
  }
  culprit->fault(*culprit->state().pc, cause);
}

void CoreGroup::check_buses() {
  for (const RegisterBus& bus : mesh_.buses()) {
    for (int position = 0; position < bus.size(); ++position) {
      const BusPort& port = bus.port(position);
      if (port.receive.empty()) continue;
      const Fifo::Slot& item = port.receive.front();
      cpes_[bus.port(item.sender).cpe].fault(
          task_.job->ops[item.instruction],
          fmt::format("the bus is not drained: {} ended without getting this item", cpes_[port.cpe].name()));
    }
  }
}

}  // namespace swsim::cores
