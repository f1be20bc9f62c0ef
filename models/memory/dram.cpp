#include "models/memory/dram.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace swsim {
namespace {

constexpr std::int64_t kClosed = -1;
constexpr Ticks kLongAgo = std::numeric_limits<Ticks>::min() / 2;

const MemoryStatistic kMerges("dram.merges", "transactions",
                              "Wrote part of a granule, and so were read first");

}  // namespace

Dram::Dram(const Config& config)
    : transaction_(config.dma.transaction),
      granule_(std::min(config.memory.write_granule, transaction_)),
      row_bits_(std::countr_zero(static_cast<std::uint64_t>(config.memory.row))),
      bank_bits_(std::countr_zero(static_cast<unsigned>(config.memory.banks))),
      write_queue_(config.memory.write_queue),
      banks_(config.memory.banks) {
  const MemoryConfig& memory = config.memory;
  const DramTimings& timing = memory.timing;
  const auto ticks = [clock = Clock(config)](double seconds) { return clock.from_seconds(seconds); };
  timings_ = {.burst = ticks(transaction_ / (memory.data_rate * memory.bus_width)),
              .turnaround = ticks(memory.turnaround),
              .merge = Clock(config).from_cycles(memory.merge),
              .cl = ticks(timing.cl),
              .cwl = ticks(timing.cwl),
              .rcd = ticks(timing.rcd),
              .rp = ticks(timing.rp),
              .ras = ticks(timing.ras),
              .rrd = ticks(timing.rrd),
              .faw = ticks(timing.faw),
              .wr = ticks(timing.wr),
              .wtr = ticks(timing.wtr),
              .rtp = ticks(timing.rtp),
              .rfc = ticks(timing.rfc),
              .refi = ticks(timing.refi)};
  writes_.reserve(write_queue_);
  reset(0);
}

void Dram::reset(Ticks now) {
  std::fill(banks_.begin(), banks_.end(), Bank{kClosed, kLongAgo, kLongAgo});
  writes_.clear();
  activates_.fill(kLongAgo);
  next_activate_ = 0;
  pins_free_ = refresh_end_ = merged_ = now;
  writing_ = false;
  next_refresh_ = now + timings_.refi;
  merging_ = -1;
  statistics_ = {};
  counts_ = {};
}

/// Closes every bank for each refresh that is due by `now`. They fall due at a fixed pace, but wait for the
/// work that is already scheduled.
void Dram::refresh(Ticks now) {
  Ticks closed = refresh_end_;
  for (Bank& bank : banks_) {
    if (bank.open_row != kClosed)
      closed = std::max(closed, std::max(bank.precharge_ready, next_refresh_) + timings_.rp);
    bank.open_row = kClosed;
  }
  const std::int64_t due = (now - next_refresh_) / timings_.refi + 1;
  next_refresh_ += due * timings_.refi;
  refresh_end_ = std::max(closed + due * timings_.rfc, next_refresh_ - timings_.refi + timings_.rfc);
  statistics_.refreshes += due;
}

inline Dram::Bank& Dram::open(Address address, Ticks arrival) {
  if (const Ticks now = std::max(arrival, pins_free_); now >= next_refresh_) refresh(now);
  // The bank is a hash of the row's number, so that streams a power of two apart do not share one. The rows
  // of an aligned run still take each bank once.
  const std::int64_t row = address >> row_bits_;
  if (banks_[last_bank_].open_row != row)
    last_bank_ = (row + scatter(row >> bank_bits_, banks_.size())) & (banks_.size() - 1);
  Bank& bank = banks_[last_bank_];
  if (bank.open_row == row) {
    ++statistics_.row_hits;
    return bank;
  }

  Ticks activate = std::max({arrival, refresh_end_, activates_[(next_activate_ + 3) % 4] + timings_.rrd,
                             activates_[next_activate_ % 4] + timings_.faw});
  if (bank.open_row != kClosed)
    activate = std::max(activate, std::max(arrival, bank.precharge_ready) + timings_.rp);
  activates_[next_activate_++ % 4] = activate;
  bank = {row, activate + timings_.rcd, activate + timings_.ras};
  ++statistics_.row_misses;
  return bank;
}

void Dram::write_to_pins(const QueuedWrite& write) {
  Bank& bank = open(write.address, write.ready);
  if (!writing_) {
    writing_ = true;
    pins_free_ += timings_.turnaround;
    ++statistics_.turnarounds;
  }
  pins_free_ = std::max(std::max(write.ready, bank.column_ready) + timings_.cwl, pins_free_) + timings_.burst;
  bank.precharge_ready = std::max(bank.precharge_ready, pins_free_ + timings_.wr);
}

void Dram::drain_all() {
  for (const QueuedWrite& write : writes_) write_to_pins(write);
  writes_.clear();
}

void Dram::drain_while_idle(Ticks now) {
  auto write = writes_.begin();
  for (; write != writes_.end() && std::max(pins_free_, write->ready) < now; ++write) write_to_pins(*write);
  writes_.erase(writes_.begin(), write);
}

Ticks Dram::read(Address address, Ticks arrival) {
  if (pins_free_ < arrival && !writes_.empty()) drain_while_idle(arrival);
  Bank& bank = open(address, arrival);
  Ticks command = std::max({arrival, bank.column_ready, pins_free_ - timings_.cl});
  if (writing_) {
    writing_ = false;
    command = std::max(command, pins_free_ + timings_.wtr);
    ++statistics_.turnarounds;
  }
  bank.precharge_ready = std::max(bank.precharge_ready, command + timings_.rtp);
  statistics_.read_bytes += transaction_;
  statistics_.busy += timings_.burst;
  return pins_free_ = command + timings_.cl + timings_.burst;
}

Ticks Dram::write(Address address, Bytes size, Ticks arrival) {
  if (merges(address, size)) {
    // A second merge into one transaction must wait for the first.
    const Address transaction = address & ~(transaction_ - 1);
    arrival = merged_ = read(address, transaction == merging_ ? std::max(arrival, merged_) : arrival);
    merging_ = transaction;
    pins_free_ += timings_.merge;
    statistics_.busy += timings_.merge;
    ++counts_[kMerges];
  } else if (pins_free_ < arrival && !writes_.empty()) {
    drain_while_idle(arrival);
  }
  const Ticks turn = std::max(arrival, pins_free_ + static_cast<Ticks>(writes_.size()) * timings_.burst);
  writes_.push_back({address, arrival});
  statistics_.write_bytes += transaction_;
  statistics_.busy += timings_.burst;
  if (writes_.size() == write_queue_) drain_all();
  return turn + timings_.burst;
}

}  // namespace swsim
