#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "models/memory/controller.h"
#include "models/memory/grant.h"
#include "models/statistics/registry.h"

namespace swsim {

/// Takes each core group's transactions to the controller that holds the address. A controller has one port
/// for the data of all other core groups, which they use in turn; its own group does not need it.
class Crossbar final : public sc_core::sc_module, public BlockingInitiator {
 public:
  sc_core::sc_vector<tlm::tlm_target_socket<>> groups;
  sc_core::sc_vector<tlm::tlm_initiator_socket<>> controllers;

  Crossbar(const sc_core::sc_module_name& name, const Config& config);

  /// Sees each transaction as it will reach a controller: with that one's address, and the time of its
  /// arrival.
  using Observer = std::function<void(int controller, const Transaction&)>;

  void reset();
  void observe(Observer observer) { observer_ = std::move(observer); }
  /// Since the last reset, on the way to one controller.
  MemoryCounts counts(int controller) const;

 private:
  struct Entrance final : BlockingTarget, GrantTarget {
    Entrance(Crossbar& owner, std::uint64_t index) : crossbar(owner), group(index) {}
    void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;
    void carry(std::span<Transaction> grant) override;
    Crossbar& crossbar;
    std::uint64_t group;
  };
  struct Exit {
    tlm::tlm_fw_transport_if<>* controller;
    Ddr3Controller* stock;  ///< the same, or null
    Ticks port_free = 0;
    MemoryCounts counts;
  };
  /// `memory.interleave` contiguous bytes.
  struct Stripe {
    std::uint64_t number;
    std::uint64_t controller;  ///< none of the chip's if the stripe is not main memory
    std::uint64_t elsewhere;   ///< addresses below it that are not this controller's
  };

  Stripe locate(std::uint64_t stripe) const;
  bool is_in_last_stripe(const Transaction& transaction) const {
    return static_cast<std::uint64_t>(transaction.address) >> interleave_bits_ == last_.number;
  }
  /// Gives a transaction the address and the time with which it reaches its controller, and returns that
  /// one's number; none of the chip's if the address is not main memory.
  std::uint64_t send(Transaction& transaction);
  /// When an answer that the controller gives at `time` is back at the group.
  Ticks answer(std::uint64_t group, std::uint64_t controller, Ticks time);
  void route(std::uint64_t group, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);
  void end_of_elaboration() override;

  Clock clock_;
  Ticks latency_;
  Ticks remote_time_;
  int interleave_bits_;
  std::deque<Entrance> entrances_;
  std::vector<Exit> exits_;
  Observer observer_;
  Stripe last_{};  ///< the next transaction is usually in it too
};

}  // namespace swsim
