#pragma once

#include "models/memory/blocking.h"
#include "models/memory/dram.h"

namespace swsim {

/// A core group's memory controller. To use another DRAM model, derive from this and give MemorySystem a
/// factory. A payload lies within one transaction, has the controller's own address, and carries no real
/// data.
class MemoryController : public sc_core::sc_module, public BlockingTarget {
 public:
  tlm::tlm_target_socket<> socket{"socket"};

  explicit MemoryController(const sc_core::sc_module_name& name) : sc_module(name) { socket.bind(*this); }

  virtual void reset(Ticks now) = 0;
  virtual DramStatistics statistics() const = 0;
};

class Ddr3Controller final : public MemoryController {
 public:
  Ddr3Controller(const sc_core::sc_module_name& name, const Config& config)
      : MemoryController(name), dram_(config) {}

  void b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) override {
    const Ticks now = to_ticks(simcontext()->time_stamp());
    const Ticks arrival = now + to_ticks(delay);
    const auto address = static_cast<Address>(payload.get_address());
    const Ticks done = payload.is_write() ? dram_.write(address, payload.get_data_length(), arrival)
                                          : dram_.read(address, arrival);
    delay = to_sc_time(done - now);
    payload.set_response_status(tlm::TLM_OK_RESPONSE);
  }
  void reset(Ticks now) override { dram_.reset(now); }
  DramStatistics statistics() const override { return dram_.statistics(); }

 private:
  Dram dram_;
};

}  // namespace swsim
