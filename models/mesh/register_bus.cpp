#include "models/mesh/register_bus.h"

#include <bit>

#include "models/isa/meaning.h"

namespace swsim {

using cores::BusPort;
using cores::Fifo;

namespace {

const CoreStatistic kBusyCycles[] = {
    {"row_bus.busy_cycles",
     "cycles",
     "For which items held a row bus",
     {"row_bus", [](const Config& config) -> double { return config.core_groups * config.mesh.rows; }}},
    {"column_bus.busy_cycles",
     "cycles",
     "For which items held a column bus",
     {"column_bus",
      [](const Config& config) -> double { return config.core_groups * config.mesh.columns; }}}};

}  // namespace

RegisterBus::RegisterBus(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      in_flight_(static_cast<int>(config.mesh.latency), config.cpe.vector_lanes),
      latency_(config.mesh.latency),
      lanes_(config.cpe.vector_lanes),
      config_(config.mesh) {}

void RegisterBus::place(Bus kind, const std::vector<int>& cpes) {
  kind_ = kind;
  for (const int cpe : cpes) {
    ports_.push_back({.receive = Fifo(config_.receive_fifo, lanes_),
                      .position = static_cast<std::int8_t>(ports_.size()),
                      .length = static_cast<std::int8_t>(cpes.size()),
                      .everyone = static_cast<std::int8_t>(broadcast_bit(static_cast<int>(cpes.size()))),
                      .cpe = cpe,
                      .senders = &senders_,
                      .send = Fifo(config_.send_fifo, lanes_),
                      .counts = &counts});
  }
}

void RegisterBus::reset(bool moves_data) {
  moves_data_ = moves_data;
  counts = {};
  for (BusPort& port : ports_) {
    port.send.clear();
    port.receive.clear();
    port.quiet_until = 0;
    port.waits_for = BusPort::Wait::kNothing;
  }
  in_flight_.clear();
  senders_ = 0;
  next_departure_ = next_arrival_ = 0;
  undecided_ = cores::kNever;
  in_barrier_ = narrowed_ = 0;
}

void RegisterBus::enter_barrier(int position, Cycles time, std::uint64_t mask) {
  ports_[position].waits_for = BusPort::Wait::kBarrier;
  ports_[position].barrier_mask = mask;
  ports_[position].barrier_end = time;
  in_barrier_ |= std::uint64_t{1} << position;
  if ((mask & ~in_barrier_) != 0) return;
  Cycles last = 0;
  for (const BusPort& port : ports_) {
    if ((mask >> port.position & 1) == 0) continue;
    if (port.barrier_mask != mask) return;
    last = std::max(last, port.barrier_end);
  }
  in_barrier_ &= ~mask;
  for (BusPort& port : ports_) {
    if ((mask >> port.position & 1) == 0) continue;
    port.barrier_end = last + config_.barrier;
    port.quiet_until = std::max(port.quiet_until, port.barrier_end);
    wake(port);
  }
}

void RegisterBus::wake(BusPort& port) {
  port.waits_for = BusPort::Wait::kNothing;
  woken_->push_back(port.cpe);
}

inline int RegisterBus::oldest_sender() const {
  int oldest = std::countr_zero(senders_);
  for (std::uint64_t rest = senders_ & (senders_ - 1); rest != 0; rest &= rest - 1) {
    const int other = std::countr_zero(rest);
    if (ports_[other].send.front().time < ports_[oldest].send.front().time) oldest = other;
  }
  return oldest;
}

inline bool RegisterBus::is_first(int sender, Cycles put) const {
  for (const BusPort& port : ports_) {
    if (port.quiet_until > put || !port.send.empty()) continue;
    // A barrier ends only after the sender has joined it, and a get only after the next item has arrived.
    if (port.waits_for == BusPort::Wait::kBarrier && (port.barrier_mask >> sender & 1) != 0) continue;
    if (port.waits_for == BusPort::Wait::kItem && (in_flight_.empty() || in_flight_.front().time >= put)) {
      continue;
    }
    return false;
  }
  return true;
}

inline void RegisterBus::depart(int position) {
  BusPort& port = ports_[position];
  const Fifo::Slot item = port.send.front();
  const Cycles departure = std::max({item.time, next_departure_, in_flight_.room()});
  if (moves_data_) isa::copy_lanes(in_flight_.room_values(), port.send.front_values(), lanes_);
  const Transit way = transit(item);
  counts[kBusyCycles[static_cast<int>(kind_)]] += way.interval;
  in_flight_.push({departure + way.latency, item.sender, item.target, item.doubt, item.instruction});
  next_departure_ = departure + way.interval;
  port.send.pop(departure + 1);
  if (port.send.empty()) senders_ &= ~(std::uint64_t{1} << position);
  if (port.waits_for == BusPort::Wait::kRoom) {
    port.quiet_until = std::max(port.quiet_until, departure + 1);
    wake(port);
  }
}

inline bool RegisterBus::deliver() {
  const Fifo::Slot item = in_flight_.front();
  const std::uint64_t everyone = narrowed_ != 0 ? narrowed_ : UINT64_MAX >> (64 - ports_.size());
  const std::uint64_t receivers = item.target == BusPort::kEveryone
                                      ? everyone & ~(std::uint64_t{1} << item.sender)
                                      : std::uint64_t{1} << item.target;

  Cycles arrival = std::max(item.time, next_arrival_);
  for (std::uint64_t rest = receivers; rest != 0; rest &= rest - 1) {
    const BusPort& port = ports_[std::countr_zero(rest)];
    if (port.receive.full()) return false;
    arrival = std::max(arrival, port.receive.room());
  }
  for (std::uint64_t rest = receivers; rest != 0; rest &= rest - 1) {
    BusPort* const port = &ports_[std::countr_zero(rest)];
    if (moves_data_) isa::copy_lanes(port->receive.room_values(), in_flight_.front_values(), lanes_);
    port->receive.push({arrival, item.sender, item.target, item.doubt, item.instruction});
    if (port->waits_for == BusPort::Wait::kItem) {
      port->quiet_until = std::max(port->quiet_until, arrival + 1);
      wake(*port);
    }
  }
  in_flight_.pop(arrival);
  next_arrival_ = arrival + 1;
  return true;
}

[[gnu::flatten]] void RegisterBus::move_items(Cycles quiet_until) {
  undecided_ = cores::kNever;
  bool stalled = false;
  for (;;) {
    while (!stalled && !in_flight_.empty()) stalled = !deliver();
    if (senders_ == 0 || in_flight_.full()) return;
    const int position = oldest_sender();
    const Cycles put = ports_[position].send.front().time;
    if (put >= quiet_until && narrowed_ == 0 && !is_first(position, put)) {
      undecided_ = put;
      return;
    }
    depart(position);
  }
}

bool RegisterBus::drained() const {
  return senders_ == 0 && in_flight_.empty() && in_barrier_ == 0 &&
         std::all_of(ports_.begin(), ports_.end(), [](const BusPort& port) { return port.receive.empty(); });
}

void RegisterBus::save_wire(Cycles base, std::vector<Cycles>& state) const {
  state.push_back(std::max<Cycles>(next_departure_ - base, 0));
  state.push_back(std::max<Cycles>(next_arrival_ - base, 0));
  in_flight_.save(base, state);
}

void RegisterBus::restore_wire(Cycles base, const Cycles*& state) {
  next_departure_ = base + *state++;
  next_arrival_ = base + *state++;
  in_flight_.restore(base, state);
}

void RegisterBus::save(Cycles base, std::vector<Cycles>& state) const {
  save_wire(base, state);
  for (const BusPort& port : ports_) port.save(base, state);
}

void RegisterBus::restore(Cycles base, const Cycles*& state) {
  restore_wire(base, state);
  for (BusPort& port : ports_) port.restore(base, state);
}

}  // namespace swsim
