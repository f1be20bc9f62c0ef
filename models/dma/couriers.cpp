#include "models/dma/couriers.h"

#include <sysc/kernel/sc_spawn.h>

namespace swsim {

void Couriers::post(tlm::tlm_fw_transport_if<>& target, const Transaction& transaction, Answered answered) {
  // Each stack takes two of the 65,530 mappings that Linux allows a process.
  constexpr int kMostThreads = 16384;
  posted_.push_back({&target, transaction, std::move(answered)});
  if (!idle_.empty()) {
    idle_.back()->notify();
    idle_.pop_back();
  } else if (threads_ < kMostThreads) {
    ++threads_;
    sc_core::sc_spawn([this] { work(); });
  }
}

void Couriers::work() {
  Initiator initiator(config_);
  sc_core::sc_event& call = calls_.emplace_back();
  while (true) {
    while (!posted_.empty()) {
      const Delivery delivery = std::move(posted_.front());
      posted_.pop_front();
      guard_([&] { delivery.answered(initiator.send(*delivery.target, delivery.transaction)); });
    }
    idle_.push_back(&call);
    sc_core::wait(call);
  }
}

}  // namespace swsim
