#include "models/memory/crossbar.h"

#include <bit>

namespace swsim {

Crossbar::Crossbar(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      groups("group", config.core_groups),
      controllers("controller", config.core_groups),
      latency_(to_sc_time(Clock(config).ticks(config.memory.crossbar))),
      interleave_bits_(std::countr_zero(static_cast<std::uint64_t>(config.memory.interleave))) {
  for (auto& socket : groups) socket.bind(*this);
  for (auto& socket : controllers) socket.bind(*this);
}

void Crossbar::end_of_elaboration() {
  for (auto& socket : controllers) targets_.push_back(socket[0]);
}

void Crossbar::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const std::uint64_t address = payload.get_address();
  const std::uint64_t count = targets_.size();
  std::uint64_t controller = (address >> kSegmentBits) - 1;
  if (address >> kSegmentBits == 0) {
    const std::uint64_t stripe = address >> interleave_bits_;
    // A 64-bit division would be a fifth of a transaction's cost.
    const std::uint64_t own_stripe =
        (count & (count - 1)) == 0 ? stripe >> std::countr_zero(count) : stripe / count;
    controller = stripe - own_stripe * count;
    payload.set_address(address - ((stripe - own_stripe) << interleave_bits_));
  } else if (controller >= count) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    return;
  }
  delay += latency_;
  targets_[controller]->b_transport(payload, delay);
  delay += latency_;
}

}  // namespace swsim
