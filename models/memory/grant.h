#pragma once

#include <span>

#include "models/memory/address.h"
#include "models/memory/clock.h"

namespace swsim {

/// The part of a request that lies within one aligned `dma.transaction`.
struct Transaction {
  bool write = false;
  Address address = 0;
  Bytes bytes = 0;
  Ticks time = 0;  ///< when it leaves the engine
};

/// Where an engine sends all transactions of a turn in one call, while every controller is the stock one. The
/// times are those that b_transport gives for each, at a fraction of the host's work.
class GrantTarget {
 public:
  /// Replaces each one's address with its controller's, and its time with that at which its answer is back.
  /// Throws SimulationFault for a stray address.
  virtual void carry(std::span<Transaction> grant) = 0;

 protected:
  ~GrantTarget() = default;
};

}  // namespace swsim
