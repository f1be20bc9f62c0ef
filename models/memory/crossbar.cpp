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
  last_ = locate(0);
}

void Crossbar::reset() {
  for (Exit& exit : exits_) exit.port_free = 0;
}

Crossbar::Stripe Crossbar::locate(std::uint64_t stripe) const {
  const int stripe_bits = kSegmentBits - interleave_bits_;
  const std::uint64_t segment = stripe >> stripe_bits;
  const std::uint64_t count = exits_.size();
  if (segment == 0) return {stripe, count, 0};
  if (segment > 1) return {stripe, segment - 2, segment << kSegmentBits};
  // Each round of stripes starts at a hashed controller, or streams a power of two apart would share one.
  const std::uint64_t index = stripe - (segment << stripe_bits);
  const auto round = (count & (count - 1)) == 0 ? index >> std::countr_zero(count) : index / count;
  const std::uint64_t turn = index - round * count + scatter(round, count);
  return {stripe, turn < count ? turn : turn - count, (stripe - round) << interleave_bits_};
}

inline void Crossbar::route(std::uint64_t group, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const std::uint64_t address = payload.get_address();
  if (address >> interleave_bits_ != last_.number) last_ = locate(address >> interleave_bits_);
  if (last_.controller >= exits_.size()) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
    return;
  }
  Exit& exit = exits_[last_.controller];
  payload.set_address(address - last_.elsewhere);
  delay += latency_;
  exit.controller->b_transport(payload, delay);
  if (last_.controller != group) {
    const Ticks now = to_ticks(simcontext()->time_stamp());
    const Ticks start = std::max(now + to_ticks(delay), exit.port_free);
    exit.port_free = start + remote_time_;
    delay = to_sc_time(start - now);
  }
  delay += latency_;
}

void Crossbar::Entrance::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  crossbar.route(group, payload, delay);
}

}  // namespace swsim
