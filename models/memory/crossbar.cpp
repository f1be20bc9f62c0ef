#include "models/memory/crossbar.h"

#include <algorithm>
#include <bit>

namespace swsim {

Crossbar::Crossbar(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      groups("group", config.core_groups),
      controllers("controller", config.core_groups),
      latency_(to_sc_time(Clock(config).ticks(config.memory.crossbar))),
      remote_time_(Clock(config).from_cycles(config.memory.remote_cycles)),
      interleave_bits_(std::countr_zero(static_cast<std::uint64_t>(config.memory.interleave))) {
  for (auto& socket : groups) socket.bind(entrances_.emplace_back(*this, entrances_.size()));
  for (auto& socket : controllers) socket.bind(*this);
}

void Crossbar::end_of_elaboration() {
  for (auto& socket : controllers) exits_.push_back({socket[0]});
}

void Crossbar::reset() {
  for (Exit& exit : exits_) exit.port_free = 0;
}

void Crossbar::route(std::uint64_t group, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const std::uint64_t address = payload.get_address();
  const std::uint64_t count = exits_.size();
  std::uint64_t controller = (address >> kSegmentBits) - 1;
  if (address >> kSegmentBits == 0) {
    const std::uint64_t stripe = address >> interleave_bits_;
    // A 64-bit division is slow enough to matter here.
    const std::uint64_t round =
        (count & (count - 1)) == 0 ? stripe >> std::countr_zero(count) : stripe / count;
    // Each round of stripes starts at a hashed controller, or streams a power of two apart would share one.
    controller = stripe - round * count + scatter(round, count);
    if (controller >= count) controller -= count;
    payload.set_address(address - ((stripe - round) << interleave_bits_));
  } else if (controller >= count) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    return;
  }
  Exit& exit = exits_[controller];
  delay += latency_;
  exit.controller->b_transport(payload, delay);
  if (controller != group) {
    const Ticks now = to_ticks(simcontext()->time_stamp());
    const Ticks start = std::max(now + to_ticks(delay), exit.port_free);
    exit.port_free = start + remote_time_;
    delay = to_sc_time(start - now);
  }
  delay += latency_;
}

}  // namespace swsim
