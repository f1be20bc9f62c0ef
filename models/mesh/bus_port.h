#pragma once

#include <cstdint>

#include "models/mesh/fifo.h"
#include "models/statistics/registry.h"

namespace swsim::cores {

/// Where a CPE meets a bus. The CPE keeps its address from elaboration on, and works on the FIFOs directly.
struct alignas(64) BusPort {
  enum class Wait : std::uint8_t { kNothing, kItem, kRoom, kBarrier };
  static constexpr int kEveryone = -1;  ///< as an item's target

  /// Queues an item whose values are in the free slot of the send FIFO.
  void put(const Fifo::Slot& item) {
    send.push(item);
    *senders |= std::uint64_t{1} << position;
  }

  /// As Fifo has them, for both.
  void save(Cycles base, std::vector<Cycles>& state) const {
    send.save(base, state);
    receive.save(base, state);
  }
  void restore(Cycles base, const Cycles*& state) {
    send.restore(base, state);
    receive.restore(base, state);
  }

  Fifo receive;
  /// CPEs run ahead of each other, so each one promises that it will put nothing before this cycle.
  Cycles quiet_until = 0;
  Wait waits_for = Wait::kNothing;
  std::int8_t position = 0;
  std::int8_t length = 0;            ///< of the bus
  std::int8_t everyone = 0;          ///< the bit of a put's operand that makes it a broadcast
  int cpe = 0;                       ///< in the core group
  std::uint64_t* senders = nullptr;  ///< the bus's: a bit for each send FIFO that holds an item
  Fifo send;
  const CoreCounts* counts = nullptr;  ///< the bus's, which the CPE at position 0 reports
  std::uint64_t barrier_mask = 0;      ///< whom it waits for
  Cycles barrier_end = 0;              ///< when it came; once all have, when it may leave
};

}  // namespace swsim::cores
