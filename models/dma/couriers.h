#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "models/dma/initiator.h"

namespace swsim {

/// Threads that each see one transaction through b_transport. A target that waits then holds up only that
/// transaction, and as many are in flight as the engines allow.
class Couriers {
 public:
  /// Told when the answer is back, at or before that time.
  using Answered = std::function<void(Ticks)>;

  /// `guard` runs each delivery, and deals with what it throws.
  Couriers(const Config& config, std::function<void(const std::function<void()>&)> guard)
      : config_(config), guard_(std::move(guard)) {}

  /// From a process. The calls to b_transport start in this delta cycle, in the order of posting.
  void post(tlm::tlm_fw_transport_if<>& target, const Transaction& transaction, Answered answered);

 private:
  struct Delivery {
    tlm::tlm_fw_transport_if<>* target;
    Transaction transaction;
    Answered answered;
  };

  [[noreturn]] void work();

  const Config config_;
  std::function<void(const std::function<void()>&)> guard_;
  std::deque<Delivery> posted_;
  std::deque<sc_core::sc_event> calls_;  ///< one for each thread
  std::vector<sc_core::sc_event*> idle_;
  int threads_ = 0;
};

}  // namespace swsim
