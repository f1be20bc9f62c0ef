#include "models/mesh/register_bus.h"

#include <bit>
#include <cstring>

namespace swsim::cores {

RegisterBus::RegisterBus(const Config& config, const std::vector<int>& cpes, std::vector<int>& woken)
    : latency_(config.mesh.latency),
      barrier_cycles_(config.mesh.barrier),
      lanes_(config.cpe.vector_lanes),
      woken_(&woken),
      in_flight_(static_cast<int>(latency_), lanes_) {
  for (const int cpe : cpes) {
    ports_.push_back({.receive = Fifo(config.mesh.receive_fifo, lanes_),
                      .send = Fifo(config.mesh.send_fifo, lanes_),
                      .cpe = cpe});
  }
}

void RegisterBus::reset(bool moves_data) {
  moves_data_ = moves_data;
  for (BusPort& port : ports_) {
    port.send.clear();
    port.receive.clear();
    port.quiet_until = 0;
    port.waits_for = BusPort::Wait::kNothing;
  }
  in_flight_.clear();
  senders_ = 0;
  next_departure_ = next_arrival_ = last_into_barrier_ = 0;
  undecided_ = kNever;
  in_barrier_ = 0;
}

void RegisterBus::arrive(int position, Cycles time) {
  ports_[position].waits_for = BusPort::Wait::kBarrier;
  last_into_barrier_ = std::max(last_into_barrier_, time);
  if (++in_barrier_ < size()) return;
  barrier_end_ = last_into_barrier_ + barrier_cycles_;
  in_barrier_ = 0;
  for (BusPort& port : ports_) {
    port.quiet_until = std::max(port.quiet_until, barrier_end_);
    wake(port);
  }
}

inline void RegisterBus::wake(BusPort& port) {
  port.waits_for = BusPort::Wait::kNothing;
  woken_->push_back(port.cpe);
}

inline void RegisterBus::copy_values(const double* from, double* to) const {
  if (lanes_ == 4) {
    std::memcpy(to, from, 4 * sizeof(double));  // a fixed size compiles to two moves
  } else {
    std::memcpy(to, from, lanes_ * sizeof(double));
  }
}

inline int RegisterBus::oldest_sender() const {
  int oldest = std::countr_zero(senders_);
  for (std::uint64_t rest = senders_ & (senders_ - 1); rest != 0; rest &= rest - 1) {
    const int other = std::countr_zero(rest);
    if (ports_[other].send.front().time < ports_[oldest].send.front().time) oldest = other;
  }
  return oldest;
}

inline bool RegisterBus::is_first(Cycles put) const {
  for (const BusPort& port : ports_) {
    if (port.quiet_until > put || !port.send.empty()) continue;
    // A barrier ends only after the sender has joined it, and a get only after the next item has arrived.
    if (port.waits_for == BusPort::Wait::kBarrier) continue;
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
  if (moves_data_) copy_values(port.send.front_values(), in_flight_.room_values());
  in_flight_.push({departure + latency_, item.sender, item.target, item.instruction});
  next_departure_ = departure + 1;
  port.send.pop(departure + 1);
  if (port.send.empty()) senders_ &= ~(std::uint64_t{1} << position);
  if (port.waits_for == BusPort::Wait::kRoom) {
    port.quiet_until = std::max(port.quiet_until, departure + 1);
    wake(port);
  }
}

inline bool RegisterBus::deliver() {
  const Fifo::Slot item = in_flight_.front();
  const bool broadcast = item.target == kEveryone;
  BusPort* const first = ports_.data() + (broadcast ? 0 : item.target);
  BusPort* const last = broadcast ? ports_.data() + ports_.size() : first + 1;
  const BusPort* const sender = broadcast ? &ports_[item.sender] : nullptr;

  Cycles arrival = std::max(item.time, next_arrival_);
  for (const BusPort* port = first; port != last; ++port) {
    if (port == sender) continue;
    if (port->receive.full()) return false;
    arrival = std::max(arrival, port->receive.room());
  }
  for (BusPort* port = first; port != last; ++port) {
    if (port == sender) continue;
    if (moves_data_) copy_values(in_flight_.front_values(), port->receive.room_values());
    port->receive.push({arrival, item.sender, item.target, item.instruction});
    if (port->waits_for == BusPort::Wait::kItem) {
      port->quiet_until = std::max(port->quiet_until, arrival + 1);
      wake(*port);
    }
  }
  in_flight_.pop(arrival);
  next_arrival_ = arrival + 1;
  return true;
}

void RegisterBus::move_items(Cycles quiet_until) {
  undecided_ = kNever;
  bool stalled = false;
  for (;;) {
    while (!stalled && !in_flight_.empty()) stalled = !deliver();
    if (senders_ == 0 || in_flight_.full()) return;
    const int position = oldest_sender();
    const Cycles put = ports_[position].send.front().time;
    if (put >= quiet_until && !is_first(put)) {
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

void RegisterBus::save(Cycles base, std::vector<Cycles>& state) const {
  state.push_back(std::max<Cycles>(next_departure_ - base, 0));
  state.push_back(std::max<Cycles>(next_arrival_ - base, 0));
  in_flight_.save(base, state);
  for (const BusPort& port : ports_) {
    port.send.save(base, state);
    port.receive.save(base, state);
  }
}

void RegisterBus::restore(Cycles base, const Cycles*& state) {
  next_departure_ = base + *state++;
  next_arrival_ = base + *state++;
  in_flight_.restore(base, state);
  for (BusPort& port : ports_) {
    port.send.restore(base, state);
    port.receive.restore(base, state);
  }
}

}  // namespace swsim::cores
