// The memory path uses TLM-2.0's blocking transport, from threads. These bases fill in the rest of TLM's
// interfaces.
#pragma once

#include <systemc>
#include <tlm>

#include "models/memory/clock.h"

namespace swsim {

inline sc_core::sc_time to_sc_time(Ticks ticks) {
  return sc_core::sc_time::from_value(ticks);
}

inline Ticks to_ticks(const sc_core::sc_time& time) {
  return static_cast<Ticks>(time.value());
}

class BlockingTarget : public tlm::tlm_fw_transport_if<> {
 public:
  /// Refuses, since b_transport may wait and this may not. No initiator of the chip calls it.
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& payload, tlm::tlm_phase&,
                                     sc_core::sc_time&) override {
    payload.set_response_status(tlm::TLM_GENERIC_ERROR_RESPONSE);
    return tlm::TLM_COMPLETED;
  }
  /// No address allows direct access.
  bool get_direct_mem_ptr(tlm::tlm_generic_payload&, tlm::tlm_dmi& range) override {
    range.init();
    range.allow_read_write();
    return false;
  }
  unsigned transport_dbg(tlm::tlm_generic_payload&) override { return 0; }
};

class BlockingInitiator : public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload&, tlm::tlm_phase&, sc_core::sc_time&) override {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64, sc_dt::uint64) override {}
};

}  // namespace swsim
