#include "models/memory/crossbar.h"

#include <algorithm>
#include <bit>

#include "models/base/error.h"

namespace swsim {
namespace {

const MemoryStatistic kRemoteTransactions("crossbar.remote_transactions", "transactions",
                                          "Went to another core group's controller");
const MemoryStatistic kRemotePortBusy("crossbar.port_busy", "cycles",
                                      "A controller's port for other core groups was held",
                                      {"crossbar",
                                       [](const Config& config) -> double { return config.core_groups; }});

[[noreturn, gnu::noinline]] void refuse_early_answer() {
  throw SimulationFault(
      "a memory controller answered before it was asked: it must add to the delay, or wait for it");
}

}  // namespace

Crossbar::Crossbar(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      groups("group", config.core_groups),
      controllers("controller", config.core_groups),
      clock_(config),
      latency_(to_sc_time(clock_.ticks(config.memory.crossbar))),
      remote_time_(clock_.from_cycles(config.memory.remote_cycles)),
      interleave_bits_(std::countr_zero(static_cast<std::uint64_t>(config.memory.interleave))) {
  for (auto& socket : groups) socket.bind(entrances_.emplace_back(*this, entrances_.size()));
  for (auto& socket : controllers) socket.bind(*this);
}

void Crossbar::end_of_elaboration() {
  for (auto& socket : controllers) exits_.push_back({socket[0]});
  last_ = locate(0);
}

void Crossbar::reset() {
  for (Exit& exit : exits_) exit = {exit.controller};
}

MemoryCounts Crossbar::counts(int controller) const {
  MemoryCounts counts = exits_[controller].counts;
  counts[kRemotePortBusy] = clock_.cycles(counts[kRemoteTransactions] * remote_time_);
  return counts;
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
  // Other threads change `last_` while the controller waits.
  const std::uint64_t controller = last_.controller;
  Exit& exit = exits_[controller];
  payload.set_address(address - last_.elsewhere);
  delay += latency_;
  const Ticks arrival = to_ticks(simcontext()->time_stamp()) + to_ticks(delay);
  if (observer_) [[unlikely]]
    observer_(static_cast<int>(controller), payload, arrival);
  exit.controller->b_transport(payload, delay);
  if (payload.is_response_error()) return;
  const Ticks now = to_ticks(simcontext()->time_stamp());
  Ticks answer = now + to_ticks(delay);
  if (answer < arrival) refuse_early_answer();
  if (controller != group) {
    answer = std::max(answer, exit.port_free);
    exit.port_free = answer + remote_time_;
    ++exit.counts[kRemoteTransactions];
  }
  delay = to_sc_time(answer - now + to_ticks(latency_));
}

void Crossbar::Entrance::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  crossbar.route(group, payload, delay);
}

}  // namespace swsim
