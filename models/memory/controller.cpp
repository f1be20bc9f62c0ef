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

Ddr3Controller::Ddr3Controller(const sc_core::sc_module_name& name, const Config& config)
    : MemoryController(name),
      transaction_(config.dma.transaction),
      stripe_(config.bank_stripe() * config.group_interleave()) {
  for (int channel = 0; channel < config.memory.channels; ++channel) channels_.emplace_back(config);
}

void Ddr3Controller::reset(Ticks now) {
  for (Dram& channel : channels_) channel.reset(now);
}

DramStatistics Ddr3Controller::statistics() const {
  DramStatistics sum;
  for (const Dram& channel : channels_) {
    const DramStatistics& part = channel.statistics();
    sum.read_bytes += part.read_bytes;
    sum.write_bytes += part.write_bytes;
    sum.row_hits += part.row_hits;
    sum.row_misses += part.row_misses;
    sum.turnarounds += part.turnarounds;
    sum.refreshes += part.refreshes;
    sum.busy += part.busy;
  }
  sum.busy /= std::ssize(channels_);
  return sum;
}

MemoryCounts Ddr3Controller::counts() const {
  MemoryCounts sum;
  for (const Dram& channel : channels_) sum.add(channel.counts());
  return sum;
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
  delay = to_sc_time(serve(payload.is_write(), address, size, now + to_ticks(delay)) - now);
}

Ticks Ddr3Controller::serve(bool write, Address address, Bytes size, Ticks arrival) {
  Dram* dram = channels_.data();
  if (dram + 1 != channels_.data() + channels_.size()) {
    const std::int64_t count = std::ssize(channels_);
    // Each round of stripes takes every channel once, from a hashed one.
    const std::int64_t stripe = address / stripe_;
    dram += (stripe + scatter(stripe / count, count)) % count;
    address = stripe / count * stripe_ + address % stripe_;
  }
  return write ? dram->write(address, size, arrival) : dram->read(address, arrival);
}

void Ddr3Controller::serve(std::span<Transaction> transactions) {
  if (channels_.size() == 1) return channels_[0].serve(transactions);
  for (Transaction& each : transactions) each.time = serve(each.write, each.address, each.bytes, each.time);
}

}  // namespace swsim
