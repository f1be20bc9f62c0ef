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

[[noreturn, gnu::noinline]] void refuse_address() {
  throw SimulationFault("main memory answered TLM_ADDRESS_ERROR_RESPONSE");
}

}  // namespace

Crossbar::Crossbar(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      groups("group", config.core_groups),
      controllers("controller", config.core_groups),
      clock_(config),
      latency_(clock_.ticks(config.memory.crossbar)),
      remote_time_(clock_.from_cycles(config.memory.remote_cycles)),
      interleave_bits_(std::countr_zero(static_cast<std::uint64_t>(config.memory.interleave))) {
  for (auto& socket : groups) socket.bind(entrances_.emplace_back(*this, entrances_.size()));
  for (auto& socket : controllers) socket.bind(*this);
}

void Crossbar::end_of_elaboration() {
  for (auto& socket : controllers) exits_.push_back({socket[0], dynamic_cast<Ddr3Controller*>(socket[0])});
  last_ = locate(0);
}

void Crossbar::reset() {
  for (Exit& exit : exits_) exit = {exit.controller, exit.stock};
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

inline std::uint64_t Crossbar::send(Transaction& transaction) {
  const auto address = static_cast<std::uint64_t>(transaction.address);
  if (!is_in_last_stripe(transaction)) last_ = locate(address >> interleave_bits_);
  transaction.address = static_cast<Address>(address - last_.elsewhere);
  transaction.time += latency_;
  if (observer_ && last_.controller < exits_.size()) [[unlikely]]
    observer_(static_cast<int>(last_.controller), transaction);
  return last_.controller;
}

inline Ticks Crossbar::answer(std::uint64_t group, std::uint64_t controller, Ticks time) {
  if (controller != group) {
    Exit& exit = exits_[controller];
    time = std::max(time, exit.port_free);
    exit.port_free = time + remote_time_;
    ++exit.counts[kRemoteTransactions];
  }
  return time + latency_;
}

void Crossbar::route(std::uint64_t group, tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const auto now = [this] { return to_ticks(simcontext()->time_stamp()); };
  Transaction sent{payload.is_write(), static_cast<Address>(payload.get_address()), payload.get_data_length(),
                   now() + to_ticks(delay)};
  const std::uint64_t controller = send(sent);
  if (controller >= exits_.size()) return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  payload.set_address(sent.address);
  delay = to_sc_time(sent.time - now());
  exits_[controller].controller->b_transport(payload, delay);
  if (payload.is_response_error()) return;
  if (now() + to_ticks(delay) < sent.time) refuse_early_answer();
  delay = to_sc_time(answer(group, controller, now() + to_ticks(delay)) - now());
}

[[gnu::flatten]] void Crossbar::Entrance::carry(std::span<Transaction> grant) {
  while (!grant.empty()) {
    const std::uint64_t controller = crossbar.send(grant[0]);
    if (controller >= crossbar.exits_.size()) refuse_address();
    std::size_t count = 1;
    for (; count < grant.size() && crossbar.is_in_last_stripe(grant[count]); ++count)
      crossbar.send(grant[count]);
    crossbar.exits_[controller].stock->serve(grant.first(count));
    for (Transaction& each : grant.first(count)) each.time = crossbar.answer(group, controller, each.time);
    grant = grant.subspan(count);
  }
}

void Crossbar::Entrance::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  crossbar.route(group, payload, delay);
}

}  // namespace swsim
