// One row or column bus. It takes items in the order of the puts, and holds as many in flight as
// `mesh.latency` has cycles. Items arrive in order, so one that meets a full FIFO stalls the bus.
#pragma once

#include <cstdint>
#include <systemc>
#include <vector>

#include "models/config/config.h"
#include "models/isa/instruction_set.h"
#include "models/mesh/bus_port.h"

namespace swsim {

/// What a CPE sees of a bus.
class BusInterface : public virtual sc_core::sc_interface {
 public:
  virtual cores::BusPort& port(int position) = 0;
  /// The CPE at `position` reaches a barrier of those in `mask` at `time`. The last one wakes them all.
  virtual void enter_barrier(int position, Cycles time, std::uint64_t mask) = 0;
};

/// What a bus sees of whoever runs the CPEs.
class RunQueue : public virtual sc_core::sc_interface {
 public:
  /// A bus appends the number of each waiting CPE that can go on.
  virtual std::vector<int>& woken() = 0;
};

/// It needs no process: its core group calls `advance`. To replace it, derive from it and override `transit`
/// for other timing, or `move_items` for other rules.
class RegisterBus : public sc_core::sc_module, public BusInterface {
 public:
  using Item = cores::Fifo::Slot;

  sc_core::sc_port<RunQueue> run_queue{"run_queue"};
  /// Since the launch began.
  CoreCounts counts;

  RegisterBus(const sc_core::sc_module_name& name, const Config& config);
  /// Makes it the bus that joins `cpes`.
  void place(Bus kind, const std::vector<int>& cpes);

  int size() const { return static_cast<int>(ports_.size()); }
  cores::BusPort& port(int position) final { return ports_[position]; }
  void enter_barrier(int position, Cycles time, std::uint64_t mask) override;

  /// Before each launch.
  virtual void reset(bool moves_data);
  /// Moves every item whose turn is certain, given that no CPE will put anything before `quiet_until`.
  void advance(Cycles quiet_until) {
    if (senders_ != 0 || !in_flight_.empty()) move_items(quiet_until);
  }
  /// The put time of an item that only waits to learn that no other CPE put one earlier, or kNever.
  Cycles undecided() const { return undecided_; }
  /// Whether every item that was put has been taken by a get, and nobody is in a barrier.
  bool drained() const;

  /// Whether `save` and `restore` cover everything that its timing depends on. A derived class must say so
  /// itself; otherwise `fast` mode replays no region.
  virtual bool can_replay() const { return typeid(*this) == typeid(RegisterBus); }
  /// Appends what a drained bus remembers of the time after `base`.
  virtual void save(Cycles base, std::vector<Cycles>& state) const;
  /// Takes that back, and advances `state` past it.
  virtual void restore(Cycles base, const Cycles*& state);
  /// The same for the stock bus without its ports.
  void save_wire(Cycles base, std::vector<Cycles>& state) const;
  void restore_wire(Cycles base, const Cycles*& state);
  /// For the stock bus, until `widen`: one CPE sends, and a broadcast reaches only the positions in `mask`.
  void narrow(std::uint64_t mask) { narrowed_ = mask; }
  void widen() { narrowed_ = 0; }

 protected:
  /// Both are at least 1.
  struct Transit {
    Cycles latency = 1;   ///< until a get can use the item
    Cycles interval = 1;  ///< until the bus takes the next one
  };
  /// Called once for each item, as it leaves its send FIFO.
  virtual Transit transit(const Item&) { return {latency_, 1}; }
  virtual void move_items(Cycles quiet_until);

  void wake(cores::BusPort& port);
  void end_of_elaboration() override { woken_ = &run_queue->woken(); }

  std::vector<cores::BusPort> ports_;
  std::uint64_t senders_ = 0;  ///< a bit for each send FIFO that holds an item
  cores::Fifo in_flight_;      ///< an item's time is when it would arrive if nothing stalled it
  Cycles undecided_ = cores::kNever;

 private:
  int oldest_sender() const;
  bool is_first(int sender, Cycles put) const;
  void depart(int position);
  bool deliver();

  Cycles latency_;
  Cycles next_departure_ = 0;
  Cycles next_arrival_ = 0;
  int lanes_;
  bool moves_data_ = false;
  Bus kind_ = Bus::kRow;
  std::vector<int>* woken_ = nullptr;
  std::uint64_t in_barrier_ = 0;  ///< a bit for each CPE
  std::uint64_t narrowed_ = 0;
  MeshConfig config_;
};

}  // namespace swsim
