#pragma once

#include <limits>
#include <queue>
#include <vector>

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

  /// When the next turn or direct access starts, or kNever.
  Ticks next_step() const { return next_step_; }
  /// Takes that step. Returns the time of the reply that it gave, or kNever.
  Ticks step();

  Bytes requested_bytes() const { return requested_; }
  Bytes delivered_bytes() const { return delivered_; }

 private:
  /// One CPE's requests, and how far the oldest has come.
  struct Queue {
    std::vector<DmaRequest> requests;
    Address address = 0;
    Bytes left = 0;
    Bytes left_in_block = 0;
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
    bool operator>(const Turn& other) const {
      return ready != other.ready ? ready > other.ready : cpe > other.cpe;
    }
  };
  struct Direct {
    DirectAccess access;
    std::uint64_t order;
    bool operator>(const Direct& other) const;
  };
  template <class T>
  using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

  void start_oldest(int cpe);
  bool admit(int cpe);
  void release(int cpe);
  Ticks take_turn();
  void issue_grant(int cpe, Ticks start);
  Ticks serve_direct();
  Ticks transport(bool write, Address address, Bytes bytes, Ticks time);
  Ticks direct_start() const;
  void find_next_step();
  void end_of_elaboration() override { crossbar_ = socket[0]; }

  const DmaConfig config_;
  const Clock clock_;
  const Bytes granule_;
  const Cycles direct_latency_;
  const Ticks request_time_;
  const Ticks issue_time_;
  const Ticks small_block_time_;
  ReplyListener& listener_;
  tlm::tlm_fw_transport_if<>* crossbar_ = nullptr;
  tlm::tlm_generic_payload payload_;
  std::vector<unsigned char> no_data_;

  DataBuses buses_;
  std::vector<Queue> queues_;
  std::vector<Admission> admissions_;
  EarliestFirst<Turn> turns_;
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
};

}  // namespace swsim
