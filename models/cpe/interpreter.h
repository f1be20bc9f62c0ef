// The simulator's inner loop: instructions that need only the core, its LDM and its buses.
#pragma once

#include <utility>

#include "models/cpe/core.h"
#include "models/cpe/datapath.h"
#include "models/mesh/untimed_bus.h"

namespace swsim::cores {

/// Lives for one call and is inlined into it, so that its members stay in the host's registers. It decides
/// when instructions issue; the template's parameters are those of the Datapath, which has their values.
/// Without `kTimed` no time and no count is ever stored, so the host's compiler drops all that computes them.
template <int kLanes, bool kData, bool kTracks, bool kRecords, bool kProfiles = false, bool kTimed = true>
class Interpreter {
 public:
  explicit Interpreter(Core& core)
      : core_(core),
        op_(core.state_.pc),
        pipeline_(core.state_.pipeline),
        ldm_(*core.ldm_),
        data_(core.state_.registers, ldm_, core.footprint_, core.job_->code.lanes()) {}

  Stop run() {
    if constexpr (kProfiles) {
      Profile::Entry* const entries = core_.job_->profile->entries.data();
      const Op* const first = core_.job_->code.ops.data();
      while (profiled_step(entries[op_ - first])) {
      }
      core_.charged_ = {.cycles = pipeline_.now, .active = pipeline_.active};
    } else {
      while (step()) {
      }
    }
    core_.state_.pc = op_;
    if constexpr (kTimed) core_.state_.pipeline = pipeline_;
    return stop_;
  }

  /// Runs some of a block's ops, which leaves the core where it is. Returns whether each was only the core's
  /// own affair.
  bool run_again(std::span<const Op* const> ops, std::int64_t times) {
    for (; times > 0; --times) {
      for (const Op* op : ops) {
        op_ = op;
        if (!(op->action == Action::kLoadSend ? vector_access<false, true>(*op) : step())) return false;
      }
    }
    return true;
  }

 private:
  bool profiled_step(Profile::Entry& entry) {
    const Op* const op = op_;
    const Cycles now = pipeline_.now;
    const Cycles active = pipeline_.active;
    const bool goes_on = step();

    entry.issues += goes_on || op_ != op ? 1 : 0;
    entry.cycles += pipeline_.now - now;
    entry.active += pipeline_.active - active;
    return goes_on;
  }

  /// Whether to go on.
  bool step() {
    const Op& op = *op_;
    // clang-format off
    switch (op.action) {
      case Action::kVector: return vector();
      case Action::kMoveLanes: data_.move_lanes(op); return on_p0(op, all_ready(op));
      case Action::kDivide: return divide(op);
      case Action::kScalarOnP0: data_.scalar(op); return on_p0(op, all_ready(op));
      case Action::kAdd: data_.add(op); return on_either(op, later(ready(op.a, op.b), ready(op.d)));
      case Action::kScalar: data_.scalar(op); return on_either(op, all_ready(op));
      case Action::kLoad: return integer_access<false>(op);
      case Action::kStore: return integer_access<true>(op);
      case Action::kVectorLoad: return vector_access<false, true>(op);
      case Action::kVectorStore: return vector_access<true, true>(op);
      case Action::kPartLoad: return vector_access<false, false>(op);
      case Action::kPartStore: return vector_access<true, false>(op);
      case Action::kSend: return send(op);
      case Action::kLoadSend: return load_and_send(op);
      case Action::kGet: return get(op);
      case Action::kMoveOnP1: return move_on_p1(op);
      case Action::kBranch: return branch(op);
      case Action::kNext: return next(op);
      case Action::kJump: return jump(op);
      case Action::kFetch: return (!kTimed || fetched(op_)) && advance();
      case Action::kLoop: return loop(op);
      case Action::kLeave: return leave();
      default: return false;
    }
    // clang-format on
  }

  bool advance(int ops = 1) {
    op_ += ops;
    return true;
  }

  bool stop(Stop why) {
    stop_ = why;
    return false;
  }

  void count(const CoreStatistic& what, std::int64_t amount = 1) {
    if constexpr (kTimed) core_.state_.counters[what] += amount;
  }

  Cycles& ready(Reg reg) const { return kTimed ? core_.state_.ready[reg] : never_read_; }
  Cycles ready(Reg first, Reg second) const { return later(ready(first), ready(second)); }
  Cycles all_ready(const Op& op) const { return later(ready(op.a, op.b), ready(op.c, op.d)); }

  bool on_p0(const Op& op, Cycles operands) {
    ready(op.d) = pipeline_.issue_p0(operands) + op.latency;
    return advance();
  }

  bool on_either(const Op& op, Cycles operands) {
    ready(op.d) = pipeline_.issue_either(operands, op.leave_p1) + op.latency;
    return advance();
  }

  bool vector() {
    if (!kTimed && kData && op_->detail != 0) {
      const ProductRun& run = core_.job_->product_runs[op_->detail - 1];
      if (data_.multiply(run, untimed(*core_.bus_ports_[0]), untimed(*core_.bus_ports_[1])))
        return advance(run.ops);
    }
    do {
      data_.vector(*op_);
      on_p0(*op_, all_ready(*op_));
      // A mesh product is little else than these, and this spares it the switch.
      if (!kTimed && op_->action == Action::kGet && !get(*op_)) return false;
      if (!kTimed && op_->action == Action::kLoadSend && !load_and_send(*op_)) return false;
    } while (!kProfiles && op_->action == Action::kVector);
    return true;
  }

  bool divide(const Op& op) {
    instruction_info(op.opcode).role == Role::kVector ? data_.vector(op) : data_.scalar(op);
    on_p0(op, later(all_ready(op), core_.state_.divider));
    if constexpr (kTimed) core_.state_.divider = pipeline_.now + core_.config_.cpe.divide_interval;
    count(Counters::kDividerBusy, core_.config_.cpe.divide_interval);
    return true;
  }

  bool move_on_p1(const Op& op) {
    ready(op.d) = pipeline_.issue_p1(ready(op.a, op.d)) + op.latency;
    data_.add(op);
    return advance();
  }

  Address address(const Op& op) const { return wrapping_add(data_.value(op.a), op.imm); }

  /// When an access that could issue at `time` does, or Core::kNotInLdm.
  template <bool kWrite>
  Cycles admit(const Op& op, const Piece& piece, Cycles time) const {
    if constexpr (!kTimed) time = core_.elapsed();
    if (!ldm_.is_familiar(piece.address, op.size) || (address(op) & op.misaligned) != 0 ||
        !data_.knows(op.a) || op.space == Space::kMemory || ldm_.may_clash(piece.address, op.size, kWrite))
        [[unlikely]] {
      time = core_.check_access(op, piece, kWrite, time);
      if (time == Core::kNotInLdm) return time;
    }
    if constexpr (kRecords) core_.footprint_->touch(op, piece);
    return time;
  }

  bool must_meet_replies(const Op& op, Bytes address) const {
    if (std::exchange(core_.replies_met_, false) || (op.polled && core_.poll_settled_)) return false;
    if (!ldm_.contains(address, op.size) || !ldm_.expects_reply(address, address + op.size)) return false;
    core_.errand_ = Core::Errand::kMeetReplies;
    return true;
  }

  template <bool kWrite>
  bool integer_access(const Op& op) {
    const Bytes where = address(op);
    if ((ldm_.may_be_reply(where) || core_.replies_met_) && must_meet_replies(op, where)) [[unlikely]]
      return false;
    const Cycles time =
        admit<kWrite>(op, {where, op.size}, pipeline_.earliest_p1(ready(op.a, kWrite ? op.b : op.d)));
    if (time == Core::kNotInLdm) return false;
    ready(op.d) = pipeline_.issue_p1(time) + op.latency;
    kWrite ? data_.store_integer(op, where) : data_.load_integer(op, where);
    return advance();
  }

  template <bool kWrite, bool kWhole>
  bool vector_access(const Op& op) {
    const Piece piece = kWhole ? Piece{address(op), op.size} : piece_of(op, address(op));
    const Cycles time = admit<kWrite>(op, piece, pipeline_.earliest_p1(ready(op.a, kWrite ? op.b : op.d)));
    if (time == Core::kNotInLdm) return false;
    pipeline_.issue_p1(time);
    if constexpr (kWrite) {
      data_.template store_vector<kWhole>(op, piece);
    } else {
      ready(op.d) = time + op.latency;
      data_.template load_vector<kWhole>(op, piece);
    }
    return advance();
  }

  bool wait_for(BusPort& port, BusPort::Wait what) {
    port.waits_for = what;
    return stop(Stop::kBus);
  }

  /// When an instruction on P1 can issue, if the bus allows it at `bus_time`.
  Cycles wait_for_bus(Cycles registers_ready, Cycles bus_time) {
    const Cycles earliest = pipeline_.earliest_p1(registers_ready);
    if (bus_time <= earliest) return earliest;
    count(Counters::kBusStall, pipeline_.stall(earliest, bus_time));
    if constexpr (kProfiles) {
      core_.job_->profile->stalls[core_.job_->code.index_of(op_)][Counters::kBusStall] +=
          pipeline_.stall(earliest, bus_time);
    }
    return bus_time;
  }

  static UntimedPort& untimed(BusPort& port) { return static_cast<UntimedPort&>(port); }

  static bool has_room(BusPort& port, int target) {
    return kTimed ? !port.send.full() : untimed(port).bus->has_room(target);
  }

  bool put(const Op& op, Reg value, int target, Cycles time) {
    BusPort& port = *core_.bus_ports_[op.bus];
    if constexpr (!kTimed) {
      data_.send(value, untimed(port).bus->put(port.position, target));
      return advance();
    }
    port.put({.time = pipeline_.issue_p1(time),
              .sender = port.position,
              .target = static_cast<std::int8_t>(target),
              .doubt = data_.send(value, port.send.room_values()),
              .instruction = core_.job_->code.index_of(&op)});
    return advance();
  }

  bool send(const Op& op) {
    BusPort& port = *core_.bus_ports_[op.bus];
    std::int64_t target = op.b == kZero ? op.imm : core_.steering(op, op.b, "a put's target");
    const bool broadcasts = !op.format1 && (target & port.everyone) != 0;
    if (!op.format1) target &= port.everyone - 1;
    if (!broadcasts && (target < 0 || target >= port.length)) core_.fault_target(op, target);
    const int receiver = broadcasts ? BusPort::kEveryone : static_cast<int>(target);
    if (!has_room(port, receiver)) return wait_for(port, BusPort::Wait::kRoom);
    return put(op, op.a, receiver, wait_for_bus(ready(op.a, op.b), port.send.room()));
  }

  bool load_and_send(const Op& op) {
    BusPort& port = *core_.bus_ports_[op.bus];
    if (!has_room(port, BusPort::kEveryone)) return wait_for(port, BusPort::Wait::kRoom);
    const Piece piece{address(op), op.size};
    const Cycles time = admit<false>(op, piece, wait_for_bus(ready(op.a, op.d), port.send.room()));
    if (time == Core::kNotInLdm) return false;
    ready(op.d) = time + op.latency;
    data_.template load_vector<true>(op, piece);
    return put(op, op.d, BusPort::kEveryone, time);
  }

  bool get(const Op& op) {
    BusPort& port = *core_.bus_ports_[op.bus];
    if constexpr (!kTimed) {
      const std::int64_t* values = untimed(port).take();
      if (values == nullptr) return stop(Stop::kBus);
      data_.receive(op, values, 0);
      return advance();
    }
    if (port.receive.empty()) return wait_for(port, BusPort::Wait::kItem);
    const Cycles time = pipeline_.issue_p1(wait_for_bus(ready(op.d), port.receive.front().time));
    ready(op.d) = time + op.latency;
    data_.receive(op, port.receive.front_values(), port.receive.front().doubt);
    port.receive.pop(time + 1);
    return advance();
  }

  /// Whether the cache holds the code at `op`. If not, the core must fetch it.
  bool fetched(const Op* op) const {
    const std::int64_t line = core_.line_of(op);
    if constexpr (kRecords) add_lines(core_.footprint_->lines, CodeLines::of(line));
    if (core_.cache_.holds(line)) [[likely]]
      return true;
    core_.errand_ = Core::Errand::kFetch;
    return false;
  }

  /// Backward branches are guessed taken, and forward ones not. Nothing younger issues in a branch's cycle.
  bool decide(const Op& op) {
    if (!data_.knows(op.a)) [[unlikely]]
      core_.fault_guess(op, core_.state_.registers.doubts[op.a], "a branch");
    const bool taken = data_.is_taken(op);
    const bool wrong = taken != (op.jump <= 0);
    const CpeConfig& cpe = core_.config_.cpe;
    pipeline_.hold(pipeline_.issue_p1(ready(op.a)) + 1 +
                   (wrong   ? cpe.mispredict
                    : taken ? cpe.taken_branch
                            : 0));
    if (wrong) count(Counters::kWrongGuesses);
    return taken;
  }

  bool take(const Op& op) {
    if constexpr (kTimed) core_.job_->code.count_jump(op, core_.state_.counters);
    op_ += op.jump;
    return !kTimed || fetched(op_);
  }

  /// Takes a branch. Now and then a supervised core lets the others and the host catch up, which it may be
  /// waiting for in a loop that is no poll.
  bool spend_and_take(const Op& op) {
    constexpr std::int64_t kReportEvery = 1 << 12;
    if (op.jump > 0 || (++core_.open_work_ - core_.reported_work_ <= kReportEvery && !op.endless))
      return take(op);
    core_.spend(op);
    if (!kProfiles || pipeline_.elapsed() <= core_.chip_time_) return take(op);
    core_.wake_time_ = pipeline_.elapsed();
    return take(op) && stop(Stop::kClock);
  }

  bool branch(const Op& op) {
    constexpr std::int64_t kFewestLeft = 3;
    if (!decide(op)) return advance();
    const bool goes_on = spend_and_take(op);
    if constexpr (kRecords && kTimed) {
      if (op.uniform && core_.footprint_->watches_blocks && core_.trips_left(op) >= kFewestLeft) {
        core_.footprint_->block_end = &op;
        return stop(Stop::kBlockTurn);
      }
    }
    return goes_on;
  }

  bool jump(const Op& op) {
    ready(op.d) = pipeline_.issue_p1(ready(op.d)) + op.latency;
    pipeline_.hold(pipeline_.now + 1 + core_.config_.cpe.taken_branch);
    data_.set(op.d, core_.job_->code.address_after(op));
    return spend_and_take(op);
  }

  bool loop(const Op& op) {
    const std::int64_t fewest_to_watch = op.uniform ? 4 : 6;
    Entry entry = std::exchange(core_.entry_, Entry::kAsk);
    if (!kRecords && entry == Entry::kAsk && core_.job_->stops_at[core_.job_->code.index_of(&op)] != 0) {
      return stop(Stop::kAtLoop);
    }
    const std::int64_t trips = core_.trips(op);
    const bool meets = kRecords && op.in_rounds && core_.footprint_->watches_rounds && entry == Entry::kAsk;
    if (meets || (kRecords && op.steady && trips >= fewest_to_watch)) entry = Entry::kWatched;
    CoreState& state = core_.state_;
    if (state.depth == kMaxLoopDepth) core_.fault(op, "calls have nested noted loops too deeply");
    state.loops[state.depth++] = {&op, trips, 0, state.registers[op.a], core_.open_work_, entry};
    return advance() && (!meets || stop(Stop::kLoopTurn));
  }

  /// The innermost loop, which must be the one that ends at `leave`.
  CoreState::Loop& closed_by(const Op& leave) const {
    CoreState& state = core_.state_;
    if (state.depth == 0 || state.loop().op != &leave + leave.jump) [[unlikely]]
      core_.fault(leave, "a jump has entered or left this noted loop");
    return state.loop();
  }

  bool next(const Op& op) {
    CoreState::Loop& loop = closed_by(op_[1]);
    const bool taken = decide(op);
    if (!loop.turn(taken, core_.state_.registers)) [[unlikely]]
      core_.fault_note(*loop.op);
    core_.open_work_ = loop.open_work;
    if (!taken) return advance();
    const bool in_cache = take(op);
    if (loop.entry == Entry::kWatched) return stop(Stop::kLoopTurn);
    if (loop.entry == Entry::kAskLater) {
      op_ = loop.op;
      --core_.state_.depth;
    }
    return in_cache;
  }

  bool leave() {
    const bool watched = closed_by(*op_).entry == Entry::kWatched;
    --core_.state_.depth;
    ++op_;
    return !watched || stop(Stop::kLoopExit);
  }

  Core& core_;
  const Op* op_;
  Pipeline pipeline_;
  LdmStore& ldm_;
  Datapath<kLanes, kData, kTracks, kRecords> data_;
  Stop stop_ = Stop::kNot;
  mutable Cycles never_read_ = 0;
};

}  // namespace swsim::cores
