#pragma once

#include <algorithm>
#include <vector>

#include "models/base/error.h"
#include "models/memory/blocking.h"
#include "models/memory/grant.h"

namespace swsim {

/// A payload, for one thread to send transactions with under TLM-2.0's base protocol.
class Initiator {
 public:
  explicit Initiator(const Config& config) : no_data_(config.dma.transaction) {
    // Only an initiator may change these.
    payload_.set_data_ptr(no_data_.data());
    payload_.set_byte_enable_ptr(nullptr);
    payload_.set_byte_enable_length(0);
  }

  /// Returns when the answer is back. Throws SimulationFault if the target refuses.
  Ticks send(tlm::tlm_fw_transport_if<>& target, const Transaction& transaction) {
    payload_.set_command(transaction.write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    payload_.set_address(transaction.address);
    payload_.set_data_length(transaction.bytes);
    payload_.set_streaming_width(transaction.bytes);
    payload_.set_dmi_allowed(false);
    payload_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    sc_core::sc_time delay = to_sc_time(std::max<Ticks>(transaction.time - now(), 0));
    target.b_transport(payload_, delay);
    if (payload_.is_response_error()) refused();
    return now() + to_ticks(delay);
  }

 private:
  Ticks now() const { return to_ticks(context_.time_stamp()); }
  [[noreturn]] void refused() const {
    throw SimulationFault("main memory answered " + payload_.get_response_string());
  }

  const sc_core::sc_simcontext& context_ = *sc_core::sc_get_curr_simcontext();
  std::vector<unsigned char> no_data_;
  tlm::tlm_generic_payload payload_;
};

}  // namespace swsim
