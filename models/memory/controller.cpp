#include "models/memory/controller.h"

namespace swsim {
namespace {

const MemoryStatistic kRowHits("dram.row_hits", "transactions", "Found their row open");
const MemoryStatistic kRowMisses("dram.row_misses", "transactions", "Had to open their row");
const MemoryStatistic kTurnarounds("dram.turnarounds", "turnarounds",
                                   "Changes of the pins between reading and writing");
const MemoryStatistic kRefreshes("dram.refreshes", "refreshes",
                                 "Refreshes up to a controller's last transaction of each launch");
const MemoryStatistic kPinsBusy("dram.pins_busy", "cycles",
                                "A controller's pins carried data or waited for a merge",
                                {"dram", [](const Config& config) -> double { return config.core_groups; }});

}  // namespace

MemoryCounts all_counts(const MemoryController& controller, const Clock& clock) {
  const DramStatistics dram = controller.statistics();
  MemoryCounts counts = controller.counts();
  counts[kRowHits] = dram.row_hits;
  counts[kRowMisses] = dram.row_misses;
  counts[kTurnarounds] = dram.turnarounds;
  counts[kRefreshes] = dram.refreshes;
  counts[kPinsBusy] = clock.cycles(dram.busy);
  return counts;
}

void Ddr3Controller::b_transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const auto address = static_cast<Address>(payload.get_address());
  const Bytes size = payload.get_data_length();
  if (payload.get_byte_enable_ptr() != nullptr)
    return payload.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
  if (payload.get_streaming_width() < size || (address & (transaction_ - 1)) + size > transaction_)
    return payload.set_response_status(tlm::TLM_BURST_ERROR_RESPONSE);
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  if (payload.get_command() == tlm::TLM_IGNORE_COMMAND) return;
  const Ticks now = to_ticks(simcontext()->time_stamp());
  const Ticks arrival = now + to_ticks(delay);
  const Ticks done = payload.is_write() ? dram_.write(address, size, arrival) : dram_.read(address, arrival);
  delay = to_sc_time(done - now);
}

}  // namespace swsim
