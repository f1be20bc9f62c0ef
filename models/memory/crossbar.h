#pragma once

#include <vector>

#include "models/memory/address.h"
#include "models/memory/blocking.h"

namespace swsim {

/// Takes each core group's transactions to the controller that holds the address. It has a latency, but
/// transactions wait only at the controllers.
class Crossbar final : public sc_core::sc_module, public BlockingTarget, public BlockingInitiator {
 public:
  sc_core::sc_vector<tlm::tlm_target_socket<>> groups;
  sc_core::sc_vector<tlm::tlm_initiator_socket<>> controllers;

  Crossbar(const sc_core::sc_module_name& name, const Config& config);

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override;

 private:
  void end_of_elaboration() override;

  sc_core::sc_time latency_;
  int interleave_bits_;
  std::vector<tlm::tlm_fw_transport_if<>*> targets_;
};

}  // namespace swsim
