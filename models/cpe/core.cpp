// A core's life from launch to end, and the instructions that involve the rest of its core group.
#include "models/cpe/core.h"

#include <fmt/core.h>

#include <algorithm>

namespace swsim::cores {

Core::Core(const Config& config, CorePort& port)
    : state_{.registers = Registers(config.cpe.vector_lanes)},
      line_shift_(std::countr_zero<std::uint64_t>(config.cpe.fetch.line / kInstructionBytes)),
      cache_(config.cpe.icache, config.cpe.fetch.line),
      config_(config),
      port_(port),
      queue_(config.dma.queue_depth) {}

void Core::place(Position position) {
  position_ = position;
  index_ = position.row * config_.mesh.columns + position.column;
}

void Core::connect(const Connections& connections) {
  ldm_ = connections.ldm;
  bus_ports_ = connections.buses;
  shared_cache_ = connections.shared_cache;
}

void Core::start(Job& job, Cycles time) {
  job_ = &job;
  state_.pc = job.code.ops.data();
  state_.pipeline = {.now = time - 1, .p0 = time, .p1 = time};
  state_.divider = state_.depth = 0;
  state_.ready.fill(0);
  state_.counters = received_ = {};
  state_.registers.clear();
  state_.registers[kGroupRegister] = position_.group;
  state_.registers[kPositionRegisters + kNumberCsr] = index_;
  state_.registers[kPositionRegisters + kRowCsr] = position_.row;
  state_.registers[kPositionRegisters + kColumnCsr] = position_.column;

  const Kernel& kernel = *job.kernel;
  if (job.supervisor == nullptr) {
    cache_.reset(job.code.bytes(), job.warm);
    ldm_->reset(kernel.ldm_bytes, job.computes_vectors);
  }
  if (kernel.parameters != Kernel::kNoParameters) {
    const Bytes end = kernel.parameters + Kernel::argument_offset(std::ssize(job.arguments));
    write_element(Stored::kBits64, position_.group, ldm_->at(kernel.parameters + Kernel::kGroupOffset));
    std::ranges::copy(std::as_bytes(std::span(job.arguments)),
                      ldm_->at(kernel.parameters + Kernel::argument_offset(0)));
    ldm_->touch(end);
    ldm_->note_written(kernel.parameters, end);
    ldm_->shadow.learn(kernel.parameters, end);
  }

  std::fill(queue_.begin(), queue_.end(), 0);
  requests_ = replies_ = open_work_ = reported_work_ = last_reply_ = awaited_reply_ = 0;
  last_poll_ = {.time = time};
  footprint_ = nullptr;
  accessed_ = nullptr;
  entry_ = Entry::kAsk;
  errand_ = Errand::kNone;
  replies_met_ = poll_settled_ = in_barrier_ = fetch_granted_ = writing_back_ = transfers_met_ = false;
  charged_ = {.cycles = state_.pipeline.now};
  watched_.clear();
  if (job.supervisor == nullptr) return;
  // Broadcasts of the last spawn, at whose replies this CPE never looked.
  while (!ldm_->transfers().empty() && ldm_->transfers().front().done <= time)
    ldm_->retire(ldm_->transfers().data());
  job.supervisor->begin(*this);
}

Stop Core::run(Cycles chip_time) {
  chip_time_ = chip_time;
  const auto issued = [this] { return state_.counters[Counters::kInstructions] + state_.pc->number; };
  if (job_->counts_effort) job_->effort -= issued();
  Stop stop = Stop::kNot;
  while (stop == Stop::kNot) {
    const Op& op = *state_.pc;
    stop = step();
    if (job_->profile != nullptr) charge(op);
  }
  if (job_->counts_effort) job_->effort += issued();
  if (bus_ports_[0] != nullptr) {
    for (const int bus : {0, 1})
      bus_ports_[bus]->quiet_until = state_.pc->action == Action::kEnd ? kNever : quiet_until(bus);
  }
  return stop;
}

inline Stop Core::step() {
  const Op& op = *state_.pc;
  // clang-format off
  if (errand_ != Errand::kNone) [[unlikely]] {
    if (errand_ == Errand::kFetch) return fetch();
    if (errand_ == Errand::kMeetTransfers) return meet_transfers(op);
    return errand_ == Errand::kDirectAccess ? direct(op) : meet_replies(op);
  }
  switch (op.action) {
    case Action::kBarrier: return barrier(op);
    case Action::kDma: return dma(op);
    case Action::kPoll: return poll(op);
    case Action::kFetchAndAdd: return direct(op);
    case Action::kIndirectJump: jump_indirectly(op); return Stop::kNot;
    case Action::kEnd: return end();
    case Action::kHook: return visit(op);
    case Action::kReadControl: return read_control(op);
    default: return interpret();
  }
  // clang-format on
}

const Counters& Core::own_counts() {
  state_.pipeline.count_in(state_.counters);
  state_.pipeline.active = state_.pipeline.chose_p0 = 0;
  return state_.counters;
}

Counters Core::counts() const {
  Counters counts = state_.counters;
  counts.add(received_);
  for (const BusPort* port : bus_ports_) {
    if (port != nullptr && port->position == 0) counts.add(*port->counts);
  }
  job_->code.count_before(state_.pc, counts);
  state_.pipeline.count_in(counts);
  return counts;
}

Cycles Core::operands_ready(const Op& op) const {
  const auto& ready = state_.ready;
  return std::max({ready[op.a], ready[op.b], ready[op.c], ready[op.d]});
}

std::int64_t Core::steering(const Op& op, Reg reg, const char* what) const {
  if (!state_.registers.knows(reg)) fault_guess(op, state_.registers.doubts[reg], what);
  if (footprint_ != nullptr) footprint_->pin(reg);
  return state_.registers[reg];
}

void Core::stall(const CoreStatistic& cause, Cycles until) {
  if (until <= elapsed()) return;
  if (job_->sampled) port_.sample();
  state_.counters[cause] += until - elapsed();
  if (job_->profile != nullptr)
    job_->profile->stalls[job_->code.index_of(state_.pc)][cause] += until - elapsed();
  state_.pipeline.hold(until);
  if (job_->profile != nullptr) charge(*state_.pc);
  if (job_->sampled) port_.sample();
}

/// The line is asked for in the cycle after the last instruction before it issued.
Stop Core::fetch() {
  const std::int64_t line = line_of(state_.pc);
  const bool exists = Bytes{state_.pc->number} * kInstructionBytes < job_->code.bytes();
  if (exists && shared_cache_ != nullptr) {
    if (!std::exchange(fetch_granted_, false) && shared_cache_->depends_on_order(line)) {
      wake_time_ = elapsed();
      return Stop::kFetch;
    }
    const SharedInstructionCache::Answer answer = shared_cache_->fetch(line, elapsed());
    ++state_.counters[Counters::kFetchMisses];
    state_.counters[Counters::kSharedMisses] += answer.missed ? 1 : 0;
    stall(Counters::kFetchStall, answer.time);
  }
  if (exists) cache_.fill(line);
  if (footprint_ != nullptr) ++footprint_->misses;
  errand_ = Errand::kNone;
  if (state_.pc->action == Action::kFetch) retire();
  return Stop::kNot;
}

Stop Core::barrier(const Op& op) {
  BusPort& port = *bus_ports_[op.bus];
  in_barrier_ = !in_barrier_;
  if (in_barrier_) {
    const std::uint64_t mask =
        steering(op, op.a, "a barrier's mask") & ((std::uint64_t{1} << port.length) - 1);
    if ((mask >> port.position & 1) == 0)
      fault(op, fmt::format("the barrier's mask, {:#x}, leaves this CPE out", mask));
    port_.enter_barrier(static_cast<Bus>(op.bus), state_.pipeline.issue_p1(operands_ready(op)), mask);
    return Stop::kBus;
  }
  stall(Counters::kBarrierStall, port.barrier_end);
  retire();
  return Stop::kNot;
}

/// The cycle counter, or the state of the FIFOs, which is certain once the whole chip has come so far.
Stop Core::read_control(const Op& op) {
  const Cycles time = state_.pipeline.earliest_p1(operands_ready(op));
  std::int64_t value = time;
  if (op.imm != kCyclesCsr) {
    if (time > chip_time_) {
      wake_time_ = time;
      return Stop::kClock;
    }
    const auto is_full = [&](const BusPort* port) { return port->send.full() || port->send.room() > time; };
    const Fifo& receive = bus_ports_[op.imm == kRowEmptyCsr ? 0 : 1]->receive;
    value = op.imm == kSendFullCsr ? std::ranges::any_of(bus_ports_, is_full)
                                   : receive.empty() || receive.front().time > time;
  }
  state_.ready[op.d] = state_.pipeline.issue_p1(time) + op.latency;
  state_.registers.set(op.d, value);
  retire();
  return Stop::kNot;
}

/// Nothing guesses its target.
void Core::jump_indirectly(const Op& op) {
  const DecodedKernel& code = job_->code;
  const Address address = steering(op, op.a, "a jump");
  const Op* target = op.opcode == Opcode::ret && address == 0 ? &code.ops.back() : code.op_at(address);
  if (target == nullptr) {
    fault(op, fmt::format(
                  "the jump goes to address {:#x}, outside the {}", address,
                  job_->supervisor != nullptr ? "CPEs' code: a wild pointer, or a host function" : "kernel"));
  }
  const Cycles time = state_.pipeline.issue_p1(operands_ready(op));
  state_.ready[op.d] = time + op.latency;
  state_.registers.set(op.d, code.address_after(op));
  state_.pipeline.hold(time + 1 + config_.cpe.mispredict);
  ++state_.counters[Counters::kWrongGuesses];
  code.count_before(&op + 1, state_.counters);
  code.count_before(target, state_.counters, -1);
  if (target <= &op) {
    ++open_work_;
    spend(op);
  }
  retire();
  state_.pc = target;
  if (!cache_.holds(line_of(target))) errand_ = Errand::kFetch;
}

/// Transfers whose replies the program never looked at have competed for the LDM too.
Stop Core::end() {
  if (replies_ < requests_) return Stop::kReply;
  for (std::size_t at = 0; at < ldm_->transfers().size();) {
    const Transfer& transfer = ldm_->transfers()[at];
    transfer.requester == index_ ? see_reply(&transfer) : void(++at);
  }
  return Stop::kFinished;
}

}  // namespace swsim::cores
