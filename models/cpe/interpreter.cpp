// The simulator's inner loop: instructions that need only the core and its buses.
#include <utility>

#include "models/cpe/cpe.h"
#include "models/cpe/integer_unit.h"
#include "models/cpe/vector_unit.h"

namespace swsim::cores {

/// Lives for one call and is inlined into it, so that its members stay in the host's registers.
/// `kData` computes vectors, of `kLanes` lanes as VectorUnit has it; `kRecords` fills the core's footprint.
template <int kLanes, bool kData, bool kRecords>
class Interpreter {
 public:
  explicit Interpreter(Cpe& cpe)
      : cpe_(cpe),
        op_(cpe.state_.pc),
        pipeline_(cpe.state_.pipeline),
        vectors_(cpe.vectors_.data(), cpe.config_.cpe.vector_lanes) {}

  std::optional<Stop> run() {
    uncounted(op_);
    while (step()) {
    }
    counted(op_);
    CoreState& state = cpe_.state_;
    state.pc = op_;
    state.pipeline = pipeline_;
    return stop_;
  }

 private:
  /// Whether to go on.
  bool step() {
    const Op& op = *op_;
    // clang-format off
    switch (op.action) {
      case Action::kVector: return vector();
      case Action::kDivide: return divide(op);
      case Action::kAdd: return add(op);
      case Action::kScalar: return scalar(op);
      case Action::kMultiply: return multiply(op);
      case Action::kLoad: return load(op);
      case Action::kStore: return store(op);
      case Action::kVectorLoad: return vector_load(op);
      case Action::kVectorStore: return vector_store(op);
      case Action::kSend: return send(op);
      case Action::kLoadSend: return load_and_send(op);
      case Action::kGet: return get(op);
      case Action::kBranch: return branch(op);
      case Action::kLoop: return loop(op);
      case Action::kNext: return next(op);
      default: return false;
    }
    // clang-format on
  }

  bool advance() {
    ++op_;
    return true;
  }

  bool stop(Stop why) {
    stop_ = why;
    return false;
  }

  /// Instructions are counted by the distance between where a straight run starts and where it ends.
  std::int64_t number(const Op* op) const { return op - cpe_.job_->ops.data(); }
  void uncounted(const Op* start) { count(Counters::kInstructions, -number(start)); }
  void counted(const Op* end) { count(Counters::kInstructions, number(end)); }
  void count(Counters::Index what, std::int64_t amount) { cpe_.state_.counters[what] += amount; }

  Cycles& ready(Reg reg) const { return cpe_.state_.ready[reg]; }
  Cycles ready(Reg first, Reg second) const { return std::max(ready(first), ready(second)); }
  Cycles all_ready(const Op& op) const { return std::max(ready(op.a, op.b), ready(op.c, op.d)); }

  std::int64_t integer(Reg reg) const {
    if constexpr (kRecords) cpe_.footprint_->pin(reg);
    return cpe_.state_.integers[reg];
  }

  std::int64_t second_operand(const Op& op) const { return wrapping_add(integer(op.b), op.imm); }

  void set_integer(Reg reg, std::int64_t value) const {
    if constexpr (kRecords) cpe_.footprint_->write(reg);
    cpe_.state_.integers[reg] = value;
  }

  bool vector() {
    const Op* const first = op_;
    do {
      const Op& op = *op_++;
      ready(op.d) = pipeline_.issue_p0(all_ready(op)) + op.latency;
      if constexpr (kData) {
        if (op.opcode == Opcode::kVFma) {
          vectors_.fma(op);
        } else {
          vectors_.compute(op, cpe_.state_.integers.data());
        }
      }
    } while (op_->action == Action::kVector);
    count(Counters::kCompute, op_ - first);
    return true;
  }

  bool divide(const Op& op) {
    const Cycles time = pipeline_.issue_p0(std::max(all_ready(op), cpe_.state_.divider));
    cpe_.state_.divider = time + cpe_.config_.cpe.divide_interval;
    ready(op.d) = time + op.latency;
    if constexpr (kData) vectors_.compute(op, cpe_.state_.integers.data());
    count(Counters::kCompute, 1);
    return advance();
  }

  bool add(const Op& op) {
    ready(op.d) = pipeline_.issue_either(std::max(ready(op.a, op.b), ready(op.d)), op.leave_p1) + op.latency;
    Integers& integers = cpe_.state_.integers;
    integers[op.d] = wrapping_add(wrapping_add(integers[op.a], integers[op.b]), op.imm);
    if constexpr (kRecords) cpe_.footprint_->write(op.d, cpe_.footprint_->add(op.a, op.b));
    return advance();
  }

  bool scalar(const Op& op) {
    ready(op.d) = pipeline_.issue_either(all_ready(op), op.leave_p1) + op.latency;
    set_integer(op.d, compute_integer(op.opcode, integer(op.a), second_operand(op), integer(op.c)));
    return advance();
  }

  bool multiply(const Op& op) {
    ready(op.d) = pipeline_.issue_p0(all_ready(op)) + op.latency;
    set_integer(op.d, compute_integer(Opcode::kMul, integer(op.a), second_operand(op), 0));
    return advance();
  }

  /// The LDM address of an access, which must be valid at `time`.
  template <bool kWrite>
  Bytes address(const Op& op, Cycles time) const {
    const Ldm& ldm = cpe_.ldm_;
    const Bytes address = wrapping_add(cpe_.state_.integers[op.a], op.imm);
    if (!ldm.contains(address, op.size) || (address & op.misaligned) != 0 ||
        (kWrite ? ldm.write_may_clash(address) : ldm.read_may_clash(address))) [[unlikely]] {
      cpe_.check_access(op, address, kWrite, time);
    }
    if constexpr (kRecords) cpe_.footprint_->touch(op, address);
    return address;
  }

  bool load(const Op& op) {
    const Cycles time = pipeline_.earliest_p1(ready(op.a, op.d));
    const Bytes from = address<false>(op, time);
    if (cpe_.ldm_.may_be_reply(from) && !cpe_.reply_is_current(from, time)) return stop(Stop::kClock);
    ready(op.d) = pipeline_.issue_p1(time) + op.latency;
    if constexpr (kRecords) cpe_.footprint_->load(op, cpe_.ldm_, from);
    set_integer(op.d, read_integer(op.type, cpe_.ldm_.at(from)));
    return advance();
  }

  bool store(const Op& op) {
    const Cycles time = pipeline_.earliest_p1(ready(op.a, op.b));
    const Bytes to = address<true>(op, time);
    if (cpe_.ldm_.may_be_reply(to) && !cpe_.reply_is_current(to, time)) return stop(Stop::kClock);
    pipeline_.issue_p1(time);
    if constexpr (kRecords) cpe_.footprint_->store(op, to);
    if (op.type == Element::kI64) {
      cpe_.ldm_.write_integer(to, integer(op.b));
    } else {
      cpe_.ldm_.write_integer(to, static_cast<std::int32_t>(integer(op.b)));
    }
    return advance();
  }

  bool vector_load(const Op& op) {
    const Cycles time = pipeline_.issue_p1(ready(op.a, op.d));
    const Bytes from = address<false>(op, time);
    pipeline_.p1 += op.two_cycles;
    ready(op.d) = time + op.latency + op.two_cycles;
    if constexpr (kData) vectors_.load(op, cpe_.ldm_.at(from));
    return advance();
  }

  bool vector_store(const Op& op) {
    const Bytes to = address<true>(op, pipeline_.issue_p1(ready(op.a, op.b)));
    pipeline_.p1 += op.two_cycles;
    if constexpr (kData) vectors_.store(op, cpe_.ldm_.at(to));
    return advance();
  }

  bool wait_for(BusPort& port, BusPort::Wait what) {
    port.waits_for = what;
    return stop(Stop::kBus);
  }

  /// Issues on P1, but not before the bus allows it at `bus_time`.
  Cycles issue_on_bus(Cycles registers_ready, Cycles bus_time) {
    const Cycles earliest = pipeline_.earliest_p1(registers_ready);
    count(Counters::kBusStall, pipeline_.stall(earliest, bus_time));
    return pipeline_.issue_p1(std::max(earliest, bus_time));
  }

  void put(const Op& op, Reg value, int target, Cycles time) {
    if constexpr (kData) vectors_.copy(vectors_[value], cpe_.bus_ports_[op.bus]->send.room_values());
    const bool on_row = op.bus == static_cast<int>(Bus::kRow);
    const auto sender = static_cast<std::int16_t>(on_row ? cpe_.position_.column : cpe_.position_.row);
    cpe_.buses_[op.bus]->put(
        {time, sender, static_cast<std::int16_t>(target), static_cast<std::int32_t>(number(&op))});
  }

  bool send(const Op& op) {
    BusPort& port = *cpe_.bus_ports_[op.bus];
    if (port.send.full()) return wait_for(port, BusPort::Wait::kRoom);
    std::int64_t target = RegisterBus::kEveryone;
    if (op.opcode == Opcode::kPut) {
      target = second_operand(op);
      if (target < 0 || target >= cpe_.buses_[op.bus]->size()) cpe_.fault_target(op, target);
    }
    put(op, op.a, static_cast<int>(target), issue_on_bus(ready(op.a, op.b), port.send.room()));
    return advance();
  }

  bool load_and_send(const Op& op) {
    BusPort& port = *cpe_.bus_ports_[op.bus];
    if (port.send.full()) return wait_for(port, BusPort::Wait::kRoom);
    const Cycles time = issue_on_bus(ready(op.a, op.d), port.send.room());
    const Bytes from = address<false>(op, time);
    ready(op.d) = time + op.latency;
    if constexpr (kData) vectors_.load(op, cpe_.ldm_.at(from));
    put(op, op.d, RegisterBus::kEveryone, time);
    return advance();
  }

  bool get(const Op& op) {
    BusPort& port = *cpe_.bus_ports_[op.bus];
    if (port.receive.empty()) return wait_for(port, BusPort::Wait::kItem);
    const Cycles time = issue_on_bus(ready(op.d), port.receive.front().time);
    ready(op.d) = time + op.latency;
    if constexpr (kData) vectors_.copy(port.receive.front_values(), vectors_[op.d]);
    port.receive.pop(time + 1);
    return advance();
  }

  /// Goes on `distance` instructions from this one. The target never issues together with the branch.
  void jump(int distance) {
    pipeline_.hold(pipeline_.now + 1 + cpe_.config_.cpe.taken_branch);
    count(Counters::kInstructions, 1 - distance);
    op_ += distance;
  }

  bool branch(const Op& op) {
    pipeline_.issue_p1(ready(op.a));
    if (!is_taken(op.opcode, integer(op.a))) return advance();
    if (op.jump <= 0) {
      constexpr std::int64_t kReportEvery = 1 << 12;
      if (++cpe_.open_work_ - cpe_.reported_work_ > kReportEvery || op.endless) cpe_.spend(op);
    }
    jump(op.jump);
    return true;
  }

  bool loop(const Op& op) {
    constexpr std::int64_t kMostIterations = std::int64_t{1} << 32;
    constexpr std::int64_t kFewestToWatch = 6;
    const Cpe::Entry entry = std::exchange(cpe_.entry_, Cpe::Entry::kAsk);
    if (!kRecords && entry == Cpe::Entry::kAsk && cpe_.job_->stops_at[number(&op)] != 0) {
      return stop(Stop::kAtLoop);
    }
    const std::int64_t trips = second_operand(op);
    if (trips > kMostIterations) cpe_.fault_count(op, trips);
    ready(op.d) = pipeline_.issue_either(ready(op.b, op.d), op.leave_p1) + op.latency;
    set_integer(op.d, 0);
    if (trips <= 0) {
      jump(op.jump + 1);
      return entry != Cpe::Entry::kWatched || stop(Stop::kLoopExit);
    }
    const bool watched = entry == Cpe::Entry::kWatched || (kRecords && op.steady && trips >= kFewestToWatch);
    CoreState& state = cpe_.state_;
    state.loops[state.depth++] = {&op, trips, cpe_.open_work_, watched};
    return advance();
  }

  bool next(const Op& op) {
    CoreState& state = cpe_.state_;
    const CoreState::Loop& loop = state.loops[state.depth - 1];
    ready(op.d) = pipeline_.issue_either(ready(op.d), true) + op.latency;
    pipeline_.issue_p1(ready(op.d));
    count(Counters::kInstructions, 1);
    cpe_.open_work_ = loop.open_work;
    if (++state.integers[op.d] < loop.count) {
      jump(op.jump + 1);
      return !loop.watched || stop(Stop::kLoopTurn);
    }
    --state.depth;
    ++op_;
    return !loop.watched || stop(Stop::kLoopExit);
  }

  Cpe& cpe_;
  const Op* op_;
  Pipeline pipeline_;
  VectorUnit<kLanes> vectors_;
  std::optional<Stop> stop_;
};

namespace {

template <int kLanes, bool kData, bool kRecords>
[[gnu::flatten, gnu::noinline]] std::optional<Stop> interpret_as(Cpe& cpe) {
  return Interpreter<kLanes, kData, kRecords>(cpe).run();
}

#if defined(__x86_64__)
/// The same results as without: std::fma rounds once on any host, but is a slow call without this.
template <int kLanes>
[[gnu::flatten, gnu::target("avx2,fma")]] std::optional<Stop> interpret_with_avx2(Cpe& cpe) {
  return Interpreter<kLanes, true, false>(cpe).run();
}
#endif

std::optional<Stop> interpret_with_data(Cpe& cpe, [[maybe_unused]] int lanes) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return lanes == 4 ? interpret_with_avx2<4>(cpe) : interpret_with_avx2<0>(cpe);
  }
#endif
  return interpret_as<0, true, false>(cpe);
}

}  // namespace

std::optional<Stop> Cpe::interpret() {
  if (job_->computes_vectors) return interpret_with_data(*this, config_.cpe.vector_lanes);
  return footprint_ != nullptr ? interpret_as<0, false, true>(*this) : interpret_as<0, false, false>(*this);
}

}  // namespace swsim::cores
