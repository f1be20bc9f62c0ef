#pragma once

#include <bit>
#include <deque>
#include <limits>
#include <queue>
#include <vector>

#include "models/dma/couriers.h"
#include "models/dma/data_buses.h"
#include "models/dma/requests.h"
#include "models/memory/blocking.h"

namespace swsim {

inline constexpr Ticks kNever = std::numeric_limits<Ticks>::max();

/// A core group's DMA engine. It admits a few requests from each data bus, oldest first, and gives those
/// turns in rotation. In a turn it cuts the next few transactions from the request. Direct accesses share its
/// port to the crossbar. MemorySystem steps all engines in order of time.
class DmaEngine final : public sc_core::sc_module, public BlockingInitiator {
 public:
  tlm::tlm_initiator_socket<> socket{"socket"};

  DmaEngine(const sc_core::sc_module_name& name, const Config& config, ReplyListener& listener);

  void submit(const DmaRequest& request);
  void submit(const DirectAccess& access);
  void reset();

  /// For controllers that may wait: posts each transaction instead of sending it, and calls `answered` once
  /// an answer has been dealt with. The times are the same.
  void post_to(Couriers& couriers, std::function<void()> answered);

  /// When the next turn or direct access starts; kNever without one, or until an answer frees a slot.
  Ticks next_step() const { return next_step_; }
  /// Takes that step, from a thread. Returns the time of the reply that it gave, or kNever.
  Ticks step();

  bool drained() const { return next_step_ == kNever && in_flight_.empty() && directs_in_flight_ == 0; }
  /// Since the last reset.
  MemoryCounts counts() const;
  Bytes requested_bytes() const { return requested_; }
  Bytes delivered_bytes() const { return delivered_; }

 private:
  /// How far a request has come.
  struct Cursor {
    Address address = 0;
    Bytes left = 0;
    Bytes left_in_block = 0;
  };
  /// One CPE's requests.
  struct Queue {
    std::vector<DmaRequest> requests;
    Cursor cursor;  ///< of the oldest
    bool admitted = false;
    Ticks turn_end = 0;
    Ticks done = 0;  ///< the last byte so far, of this or an earlier request
  };
  /// The CPEs of one data bus whose oldest request has reached the engine.
  struct Admission {
    int admitted = 0;
    std::vector<int> waiting;
  };
  struct Turn {
    Ticks ready;
    int cpe;

    bool operator<(const Turn& other) const {
      return ready != other.ready ? ready < other.ready : cpe < other.cpe;
    }
  };
  /// At most one for each CPE, earliest first. A new turn is nearly always the last of its kind, so a sorted
  /// ring is quicker than a heap.
  class Turns {
   public:
    explicit Turns(int cpes) : ring_(std::bit_ceil<std::size_t>(cpes)), mask_(ring_.size() - 1) {}
    bool empty() const { return first_ == end_; }
    const Turn& top() const { return ring_[first_ & mask_]; }
    void pop() { ++first_; }
    void clear() { first_ = end_; }
    void push(Turn turn) {
      std::size_t at = end_++;
      for (; at != first_; --at) {
        const Turn& before = ring_[(at - 1) & mask_];
        if (before < turn) break;
        ring_[at & mask_] = before;
      }
      ring_[at & mask_] = turn;
    }

   private:
    std::vector<Turn> ring_;
    std::size_t mask_;
    std::size_t first_ = 0;
    std::size_t end_ = 0;
  };
  struct Direct {
    DirectAccess access;
    std::uint64_t order;
    bool operator>(const Direct& other) const;
  };
  /// A posted transaction of a request, or with no bytes the request's end.
  struct InFlight {
    DmaRequest request;
    Bytes bytes = 0;
    std::size_t slot = 0;
    Ticks ready = kNever;  ///< when its answer is back; or when the request's last turn ended
    Ticks done = kNever;   ///< its CPE's last byte so far, once it has crossed the buses
  };
  template <class T>
  using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  void start_oldest(int cpe);
  bool admit(int cpe);
  void release(int cpe);
  Ticks take_turn();
  Ticks hold(const Transaction& transaction, Ticks issue_time) const;
  void issue_grant(int cpe, Ticks start);
  void deliver(const DmaRequest& request, std::span<Transaction> transactions);
  void free_slot(std::size_t slot, Ticks done) { slots_[slot] = last_freed_ = std::max(last_freed_, done); }
  Ticks reply(const DmaRequest& request, Ticks turn_end);
  void post(const DmaRequest& request, const Transaction& transaction);
  void deliver_answered();
  Ticks serve_direct();
  void post(const DirectAccess& access, const std::vector<Transaction>& transactions);
  Ticks reply(const DirectAccess& access, Ticks done);
  Ticks direct_start() const;
  void find_next_step();
  void end_of_elaboration() override {
    crossbar_ = socket[0];
    grants_ = &dynamic_cast<GrantTarget&>(*crossbar_);
  }

  const DmaConfig config_;
  const Clock clock_;
  const Bytes granule_;
  const Cycles direct_latency_;
  const Ticks request_time_;
  const Ticks issue_time_;
  const Ticks small_block_time_;
  const Ticks merge_time_;
  const int longest_turn_;
  ReplyListener& listener_;
  tlm::tlm_fw_transport_if<>* crossbar_ = nullptr;
  GrantTarget* grants_ = nullptr;  ///< the same
  std::vector<Transaction> grant_;

  Couriers* couriers_ = nullptr;
  std::function<void()> answered_;
  std::deque<InFlight> in_flight_;  ///< in order of issue
  int directs_in_flight_ = 0;
  std::vector<Transaction> direct_parts_;  ///< kept for its room

  DataBuses buses_;
  std::vector<Queue> queues_;
  std::vector<Admission> admissions_;
  Turns first_turns_;  ///< of requests that are on their way
  Turns later_turns_;
  Turns* next_turn_ = nullptr;  ///< the one that has the earliest, if any
  EarliestFirst<Direct> directs_;
  std::uint64_t directs_submitted_ = 0;
  /// When each slot for a transaction in flight is free again. Slots are taken and freed in order.
  std::vector<Ticks> slots_;
  std::size_t next_slot_ = 0;
  Ticks last_freed_ = 0;
  Ticks free_ = 0;
  Ticks next_step_ = kNever;
  Bytes requested_ = 0;
  Bytes delivered_ = 0;
  Ticks busy_ = 0;
  MemoryCounts counts_;
};

}  // namespace swsim
