#include "models/memory/dram.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace swsim {
namespace {

constexpr std::int64_t kClosed = -1;
constexpr Ticks kNotYet = std::numeric_limits<Ticks>::max();
constexpr Ticks kLongAgo = std::numeric_limits<Ticks>::min() / 2;

const MemoryStatistic kMerges("dram.merges", "transactions",
                              "Wrote part of a granule, and so were read first");
const MemoryStatistic kPromoted("dram.promoted_hits", "transactions",
                                "Row hits that passed an earlier access to another row of their bank");
const MemoryStatistic kOpen("dram.open_cycles", "cycles",
                            "A rank had a row open, up to its channel's last transaction of each launch");

int bits_of(std::int64_t power_of_two) {
  return std::countr_zero(static_cast<std::uint64_t>(power_of_two));
}

}  // namespace

Dram::Dram(const Config& config)
    : clock_(config),
      transaction_(config.dma.transaction),
      granule_(std::min(config.memory.write_granule, transaction_)),
      turn_bits_(bits_of(config.group_interleave())),
      stripe_bits_(bits_of(config.bank_stripe()) + turn_bits_),
      stripes_in_row_bits_(std::max(bits_of(config.memory.row) - bits_of(config.bank_stripe()), 0)),
      bank_bits_(bits_of(std::int64_t{config.memory.ranks} * config.memory.banks) - turn_bits_),
      hashed_(config.memory.bank_hash),
      write_queue_(config.memory.write_queue),
      banks_(std::size_t{1} << (bank_bits_ + turn_bits_)),
      activates_(config.memory.ranks),
      opened_(config.memory.ranks),
      window_(config.memory.window) {
  const MemoryConfig& memory = config.memory;
  const DramTimings& timing = memory.timing;
  const auto ticks = [this](double seconds) { return clock_.from_seconds(seconds); };
  const Ticks burst = ticks(config.burst_seconds());
  // Each burst of a transaction takes tCCD_L in its bank group. As a multiple of `burst`, the rest leaves
  // room for whole transactions of other groups, however both are rounded.
  const double group_period = timing.ccd_l * memory.data_rate / memory.burst_length;
  timings_ = {.burst = burst,
              .turnaround = ticks(memory.turnaround),
              .merge = clock_.from_cycles(memory.merge),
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
              .refi = ticks(timing.refi),
              .same_group = std::max<Ticks>(std::llround(static_cast<double>(burst) * (group_period - 1)), 0),
              .rrd_l = ticks(std::max(timing.rrd, timing.rrd_l)),
              .wtr_l = ticks(std::max(timing.wtr, timing.wtr_l)),
              .rtrs = ticks(timing.rtrs)};
  // Neighbouring stripes lie in different bank groups, and change rank least often.
  const int groups = std::min(memory.bank_groups, memory.banks);
  for (int index = 0; index < std::ssize(banks_); ++index) {
    banks_[index].rank = index / memory.banks;
    banks_[index].group = banks_[index].rank * groups + index % groups;
  }
  readable_.resize(static_cast<std::size_t>(memory.ranks) * groups);
  writes_.reserve(write_queue_);
  reset(0);
}

void Dram::reset(Ticks now) {
  for (Bank& bank : banks_) {
    bank.closing.clear();
    bank.open = {kClosed, kLongAgo, kLongAgo};
  }
  for (std::vector<Activate>& rank : activates_) rank.clear();
  std::fill(opened_.begin(), opened_.end(), kNotYet);
  open_ = 0;
  gaps_.clear();
  writes_.clear();
  std::fill(window_.begin(), window_.end(), now);
  std::fill(readable_.begin(), readable_.end(), now);
  pins_free_ = refresh_end_ = merged_ = all_issued_ = seen_ = now;
  last_on_pins_ = banks_.data();
  writing_ = false;
  next_refresh_ = now + timings_.refi;
  merging_ = -1;
  statistics_ = {};
  counts_ = {};
}

MemoryCounts Dram::counts() const {
  Ticks open = open_;
  for (const Ticks since : opened_) open += std::max<Ticks>(pins_free_ - since, 0);
  MemoryCounts counts = counts_;
  counts[kOpen] = clock_.cycles(open);
  return counts;
}

/// Closes every bank for each refresh that is due by `now`. They fall due at a fixed pace, but wait for the
/// work that is already scheduled.
[[gnu::noinline]] void Dram::refresh(Ticks now) {
  Ticks closed = refresh_end_;
  for (Bank& bank : banks_) {
    if (bank.open.row != kClosed)
      closed = std::max(closed, std::max(bank.open.precharge, next_refresh_) + timings_.rp);
    bank.open.row = kClosed;
    bank.closing.clear();
  }
  for (Ticks& since : opened_)
    open_ += std::max<Ticks>(closed - timings_.rp - std::exchange(since, kNotYet), 0);
  const std::int64_t due = (now - next_refresh_) / timings_.refi + 1;
  next_refresh_ += due * timings_.refi;
  refresh_end_ = std::max(closed + due * timings_.rfc, next_refresh_ - timings_.refi + timings_.rfc);
  statistics_.refreshes += due;
}

/// From the top, an address holds the row, the stripe within it, the rank and bank, and the byte. The hash
/// keeps streams a power of two apart from sharing a bank; a round of stripes still takes each bank once.
/// This finds the first of the neighbouring banks among which a stripe's transactions alternate.
inline void Dram::locate(std::int64_t stripe) {
  stripe_ = stripe;
  row_ = stripe >> (bank_bits_ + stripes_in_row_bits_);
  const std::size_t count = std::size_t{1} << bank_bits_;
  bank_ = ((stripe + (hashed_ ? scatter(row_, count) : 0)) & (count - 1)) << turn_bits_;
}

/// Books the first time from `earliest` that keeps tRRD and tFAW with the rank's other activates.
Ticks Dram::activate(const Bank& bank, Ticks earliest) {
  std::vector<Activate>& others = activates_[bank.rank];
  const Ticks forgotten = seen_ - std::max(timings_.faw, timings_.rrd_l);
  others.erase(others.begin(), std::find_if(others.begin(), others.end(),
                                            [&](const Activate& other) { return other.time > forgotten; }));
  const std::ptrdiff_t count = std::ssize(others);
  Ticks time = earliest;
  std::ptrdiff_t next = count;
  while (next > 0 && others[next - 1].time > time) --next;
  const auto apart = [&](const Activate& other) {
    return other.group == bank.group ? timings_.rrd_l : timings_.rrd;
  };
  for (;; ++next) {
    // tFAW spans four, so no tRRD reaches further.
    for (std::ptrdiff_t index = std::max<std::ptrdiff_t>(next - 4, 0); index < next; ++index)
      time = std::max(time, others[index].time + apart(others[index]));
    if (next >= 4) time = std::max(time, others[next - 4].time + timings_.faw);
    bool fits = true;
    for (std::ptrdiff_t last = next; fits && last < std::min(next + 4, count); ++last) {
      const Ticks first = last == next + 3 ? time : last >= 3 ? others[last - 3].time : kLongAgo;
      fits = others[last].time >= std::max(time + apart(others[last]), first + timings_.faw);
    }
    if (fits) break;
  }
  others.insert(others.begin() + next, {time, bank.group});
  return time;
}

/// For a row other than the bank's last.
[[gnu::noinline]] Dram::Visit& Dram::visit(Bank& bank, std::int64_t row) {
  std::vector<Visit>& closing = bank.closing;
  closing.erase(closing.begin(), std::find_if(closing.begin(), closing.end(),
                                              [&](const Visit& other) { return other.precharge > seen_; }));
  for (Visit& other : closing) {
    if (other.row != row) continue;
    ++counts_[kPromoted];
    return other;
  }
  Ticks earliest = std::max(seen_, refresh_end_);
  if (bank.open.row != kClosed) {
    if (bank.open.precharge > seen_) closing.push_back(bank.open);
    earliest = std::max(earliest, std::max(seen_, bank.open.precharge) + timings_.rp);
  }
  const Ticks time = activate(bank, earliest);
  opened_[bank.rank] = std::min(opened_[bank.rank], time);
  ++statistics_.row_misses;
  --statistics_.row_hits;
  return bank.open = {row, time + timings_.rcd, time + timings_.ras};
}

inline Ticks Dram::spacing(const Bank& first, const Bank& second) const {
  return first.group == second.group ? timings_.same_group : first.rank == second.rank ? 0 : timings_.rtrs;
}

/// Books the first burst from `earliest`, and returns its start. No later access is ready before `horizon`.
inline Ticks Dram::take_pins(const Bank& bank, Ticks earliest, Ticks horizon) {
  const Ticks burst = timings_.burst;
  for (auto gap = gaps_.begin(); gap != gaps_.end();) {
    if (gap->end < std::max(horizon, gap->start) + burst) {
      gap = gaps_.erase(gap);
      continue;
    }
    const Ticks start = std::max(earliest, gap->start + spacing(*gap->before, bank));
    if (start + burst + spacing(bank, *gap->after) > gap->end) {
      ++gap;
      continue;
    }
    const Gap ahead{gap->start, start, gap->before, &bank};
    gap->start = start + burst;
    gap->before = &bank;
    if (start >= std::max(horizon, ahead.start) + burst) gaps_.insert(gap, ahead);
    return start;
  }
  const Ticks start = std::max(earliest, pins_free_ + spacing(*last_on_pins_, bank));
  if (start >= std::max(horizon, pins_free_) + burst)
    gaps_.push_back({pins_free_, start, last_on_pins_, &bank});
  pins_free_ = start + burst;
  last_on_pins_ = &bank;
  return start;
}

void Dram::turn_round() {
  writing_ = !writing_;
  gaps_.clear();
  if (writing_) pins_free_ += timings_.turnaround;
  ++statistics_.turnarounds;
}

/// The latest access takes the oldest one's place in the window.
inline void Dram::issue(Ticks time) {
  window_[oldest_] = all_issued_ = std::max(all_issued_, time);
  if (++oldest_ == window_.size()) oldest_ = 0;
}

/// Returns when the last byte has crossed the pins.
template <bool kWrite>
inline Ticks Dram::access(Address address, Ticks arrival) {
  seen_ = std::max({seen_, arrival, window_[oldest_]});
  if (const Ticks now = std::max(seen_, pins_free_); now >= next_refresh_) refresh(now);
  if (writing_ != kWrite) turn_round();
  if (address >> stripe_bits_ != stripe_) locate(address >> stripe_bits_);
  Bank& bank =
      banks_[bank_ + (turn_bits_ == 0 ? 0 : address >> bits_of(transaction_) & ((1 << turn_bits_) - 1))];
  ++statistics_.row_hits;
  Visit& held = bank.open.row == row_ ? bank.open : visit(bank, row_);

  const Ticks latency = kWrite ? timings_.cwl : timings_.cl;
  const Ticks ready = std::max({seen_, held.column_ready, kWrite ? kLongAgo : readable_[bank.group]});
  const Ticks start = take_pins(bank, ready + latency, seen_ + latency);
  const Ticks end = start + timings_.burst;
  const Ticks precharge = kWrite ? end + timings_.wr : start - latency + timings_.rtp;
  if (&held == &bank.open) {
    held.precharge = std::max(held.precharge, precharge);
  } else {
    // The accesses that it passes have had their answers, so the bank's later ones bear the delay.
    const Ticks delay = std::clamp<Ticks>(precharge - held.precharge, 0, timings_.burst);
    for (Visit* later = &held; later != bank.closing.data() + bank.closing.size(); ++later)
      later->precharge += delay;
    bank.open.column_ready += delay;
    bank.open.precharge += delay;
  }
  if constexpr (kWrite) {
    const std::size_t groups = readable_.size() / activates_.size();
    for (std::size_t group = bank.rank * groups; group < (bank.rank + 1) * groups; ++group)
      readable_[group] = std::max(readable_[group], end + timings_.wtr);
    readable_[bank.group] = std::max(readable_[bank.group], end + timings_.wtr_l);
  }
  issue(start - latency);
  return end;
}

[[gnu::noinline, gnu::flatten]] void Dram::drain_all() {
  for (const QueuedWrite& write : writes_) access<true>(write.address, write.ready);
  writes_.clear();
}

[[gnu::noinline, gnu::flatten]] void Dram::drain_while_idle(Ticks now) {
  auto write = writes_.begin();
  for (; write != writes_.end() && std::max(pins_free_, write->ready) < now; ++write)
    access<true>(write->address, write->ready);
  writes_.erase(writes_.begin(), write);
}

Ticks Dram::read(Address address, Ticks arrival) {
  if (pins_free_ < arrival && !writes_.empty()) drain_while_idle(arrival);
  statistics_.read_bytes += transaction_;
  statistics_.busy += timings_.burst;
  return access<false>(address, arrival);
}

/// Most reads follow one of the same row, and then nothing but the pins and the window can hold them up.
/// Serves the first of `next` that do so, as `read` would, and returns how many those are.
inline std::size_t Dram::follow_read(std::span<Transaction> next) {
  Bank& bank = banks_[bank_];
  const Ticks burst = timings_.burst;
  const Ticks cl = timings_.cl;
  const Ticks ready = std::max({seen_, bank.open.column_ready, readable_[bank.group]}) + cl;
  if (turn_bits_ != 0 || bank.open.row != row_ || last_on_pins_ != &bank || ready > pins_free_ ||
      timings_.same_group >= burst || (!gaps_.empty() && gaps_.back().end >= ready + burst))
    return 0;
  std::size_t served = 0;
  for (Transaction& each : next) {
    const Ticks seen = std::max({seen_, each.time, window_[oldest_]});
    if (each.write || each.address >> stripe_bits_ != stripe_ || each.time > pins_free_ ||
        std::max(seen, pins_free_) >= next_refresh_)
      break;
    const Ticks start = std::max(seen + cl, pins_free_ + timings_.same_group);
    seen_ = seen;
    each.time = pins_free_ = start + burst;
    issue(start - cl);
    ++served;
  }
  if (served == 0) return 0;
  bank.open.precharge = std::max(bank.open.precharge, pins_free_ - burst - cl + timings_.rtp);
  const auto count = static_cast<std::int64_t>(served);
  statistics_.row_hits += count;
  statistics_.read_bytes += count * transaction_;
  statistics_.busy += count * burst;
  return served;
}

void Dram::serve(std::span<Transaction> transactions) {
  while (!transactions.empty()) {
    Transaction& first = transactions.front();
    first.time =
        first.write ? write(first.address, first.bytes, first.time) : read(first.address, first.time);
    transactions = transactions.subspan(1);
    if (!first.write && !transactions.empty()) transactions = transactions.subspan(follow_read(transactions));
  }
}

Ticks Dram::write(Address address, Bytes size, Ticks arrival) {
  if (merges(address, size)) {
    // A second merge into one granule must read what the first has written.
    arrival = read(address, (address & -granule_) == merging_ ? std::max(arrival, merged_) : arrival);
    merging_ = (address + size - 1) & -granule_;
    merged_ = arrival + timings_.merge + timings_.cwl + timings_.burst + timings_.wtr_l;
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
