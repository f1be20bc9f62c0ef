// One row or column bus. It takes one item a cycle, in the order of the puts, and holds as many items in
// flight as its latency has cycles. Items arrive in order, so one that meets a full FIFO stalls the bus.
#pragma once

#include <vector>

#include "models/config/config.h"
#include "models/mesh/fifo.h"

namespace swsim::cores {

/// Where a CPE meets a bus.
struct BusPort {
  enum class Wait : std::uint8_t { kNothing, kItem, kRoom, kBarrier };

  Fifo receive;
  Fifo send;
  /// CPEs run ahead of each other, so each one promises that it will put nothing before this cycle.
  Cycles quiet_until = 0;
  Wait waits_for = Wait::kNothing;
  int cpe = 0;  ///< in the core group
};

class RegisterBus {
 public:
  static constexpr int kEveryone = -1;

  /// Joins `cpes`. Adds a waiting CPE to `woken` when it can go on.
  RegisterBus(const Config& config, const std::vector<int>& cpes, std::vector<int>& woken);

  void reset(bool moves_data);
  int size() const { return static_cast<int>(ports_.size()); }
  BusPort& port(int position) { return ports_[position]; }
  const BusPort& port(int position) const { return ports_[position]; }

  /// Queues an item whose values are in the free slot of its sender's FIFO.
  void put(const Fifo::Slot& item) {
    ports_[item.sender].send.push(item);
    senders_ |= std::uint64_t{1} << item.sender;
  }

  /// The CPE at `position` reaches the barrier at `time`. The last one wakes them all.
  void arrive(int position, Cycles time);
  /// When the CPEs leave the barrier that was completed last.
  Cycles barrier_end() const { return barrier_end_; }

  /// Moves every item whose turn is certain, given that no CPE will put anything before `quiet_until`.
  void advance(Cycles quiet_until) {
    if (senders_ != 0 || !in_flight_.empty()) move_items(quiet_until);
  }
  /// The put time of an item that only waits to learn that no other CPE put one earlier, or kNever.
  Cycles undecided() const { return undecided_; }

  /// Whether every item that was put has been taken by a get, and nobody is in a barrier.
  bool drained() const;
  /// Appends what a drained bus remembers of the time after `base`.
  void save(Cycles base, std::vector<Cycles>& state) const;
  void restore(Cycles base, const Cycles*& state);

 private:
  void move_items(Cycles quiet_until);
  int oldest_sender() const;
  bool is_first(Cycles put) const;
  void depart(int position);
  bool deliver();
  void wake(BusPort& port);
  void copy_values(const double* from, double* to) const;

  Cycles latency_;
  Cycles barrier_cycles_;
  int lanes_;
  bool moves_data_ = false;
  std::vector<BusPort> ports_;
  std::vector<int>* woken_;

  std::uint64_t senders_ = 0;  ///< a bit for each send FIFO that holds an item
  Fifo in_flight_;             ///< an item's time is when it would arrive if nothing stalled it
  Cycles next_departure_ = 0;
  Cycles next_arrival_ = 0;
  Cycles undecided_ = kNever;

  int in_barrier_ = 0;
  Cycles last_into_barrier_ = 0;
  Cycles barrier_end_ = 0;
};

}  // namespace swsim::cores
