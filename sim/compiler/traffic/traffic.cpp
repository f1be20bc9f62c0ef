#include "sim/compiler/traffic/traffic.h"

#include <algorithm>
#include <cmath>

namespace swsim {
namespace {

// These, and the norm below, make up for what the formulas assume. They were chosen against the simulator,
// not silicon.
/// With this many requests at work for each bank, half of all turns find another row open.
constexpr double kRequestsForHalf = 0.6;
/// Requests for adjacent tiles that find the same row open.
constexpr double kRowSharers = 5;
/// The share of a bank's recovery that idles the pins without reordering, and how fast the window hides it.
constexpr double kExposedShare = 0.73;
constexpr double kWindowGain = 7.3;
/// Queued writes reach their rows in bursts, and meet in a bank more often than reads.
constexpr double kWriteCrowding = 1.25;
/// The stripes of interleaved memory that an engine works on at a time, if no two of its CPEs share one.
constexpr double kStripesAtOnce = 3.9;
/// The runs that a transaction waits for, when links deliver in order what many channels serve apart.
constexpr double kRunsAhead = 2;

double square(double x) {
  return x * x;
}

/// How many `unit`-aligned pieces a block touches, averaged over the starts that its alignment allows.
double pieces_touched(Bytes block, Bytes alignment, Bytes unit) {
  return 1 + static_cast<double>((block - 1) & -alignment) / static_cast<double>(unit);
}

/// How many `unit`s of a put block hold a granule that it writes only in part.
double merges_per_block(const Config& config, Bytes block, Bytes alignment, Bytes unit) {
  const Bytes granule = std::min(config.memory.write_granule, config.dma.transaction);
  const double units = pieces_touched(block, alignment, unit);
  // The share of starts, and of ends, that miss a granule's edge.
  const double ragged = alignment >= granule ? 0 : 1 - static_cast<double>(alignment) / granule;
  const double ragged_end = (block & (std::min(alignment, granule) - 1)) != 0 ? 1 : ragged;
  const double both = std::min(ragged, ragged_end);
  const double in_one_unit = std::max(0.0, 2 - units);
  const double at_least = (block & (granule - 1)) != 0 ? 1 : 0;
  return std::clamp(ragged + ragged_end - both * in_one_unit, at_least, units);
}

double burst_cycles(const Config& config) {
  return config.burst_seconds() * config.clock;
}

/// The time for which the traffic would hold a single controller, if `misses` of its visits must open their
/// row.
double controller_cycles(const Config& config, const Traffic& traffic, double misses) {
  const MemoryConfig& memory = config.memory;
  const DramTimings& t = memory.timing;
  const double burst = burst_cycles(config);
  const double accesses = traffic.dram_bytes / config.dma.transaction;
  const double writes = traffic.written_bytes / config.dma.transaction;
  const double merges = std::max(0.0, accesses - traffic.transactions);

  const double after_read = (t.ras + t.rp) * config.clock;
  const double after_write = kWriteCrowding * (t.wr + t.rp + t.rcd + t.cwl) * config.clock;
  const double recovery = after_read + (after_write - after_read) * writes / traffic.transactions;
  const double stall = kExposedShare * recovery * recovery / (recovery + kWindowGain * memory.window * burst);
  // A core group's gets and puts come in long runs, so it is the merges that turn the pins round.
  const double turnarounds = merges * square(std::min(1.0, 2.0 / memory.write_queue));
  // Where a stream stays in one bank group, another must fill the pins between its bursts.
  const double slowed =
      std::max(t.ccd_l * memory.data_rate / memory.burst_length / config.group_interleave() - 1, 0.0);
  const double groups =
      static_cast<double>(std::min(memory.bank_groups, memory.banks)) / config.group_interleave();
  const double cycles = accesses * burst * (1 + slowed / groups) + merges * memory.merge +
                        traffic.row_visits * misses * stall +
                        turnarounds * (memory.turnaround + t.wtr + t.cl) * config.clock;
  return cycles / memory.channels / (1 - t.rfc / t.refi);
}

/// From an engine to the DRAM and back, on an idle chip.
double memory_round_trip(const Config& config) {
  const DramTimings& t = config.memory.timing;
  const DmaConfig& dma = config.dma;
  return 2 * config.memory.crossbar + (t.rcd + t.cl) * config.clock + burst_cycles(config) +
         std::max({dma.link_cycles, dma.bus_cycles, dma.port_cycles});
}

/// The transactions that reach one row of one channel together: a CPE's turn, as far as a stripe holds it.
Bytes run_length(const Config& config) {
  return std::min<Bytes>(config.dma.grant,
                         config.bank_stripe() * config.group_interleave() / config.dma.transaction);
}

/// What a busy controller with several channels adds to the round trip.
double channel_wait(const Config& config) {
  return kRunsAhead * static_cast<double>(run_length(config)) * burst_cycles(config) *
         (1 - 1.0 / config.memory.channels);
}

/// How much longer a controller takes because the requests at work lie in so few stripes that some channels
/// have none: n customers keep n / (n + m - 1) of m servers busy. It fades as what is in flight spans them
/// all.
double channel_imbalance(const Config& config, const Traffic& traffic, int at_work, bool adjacent) {
  const int channels = config.memory.channels;
  if (channels == 1) return 1;
  const double stripe = static_cast<double>(config.bank_stripe() * config.group_interleave());
  const double in_flight = static_cast<double>(config.dma.outstanding * config.dma.transaction) / stripe;
  const double of_request =
      adjacent ? std::min(1.0, traffic.request_bytes / traffic.transactions / stripe) : 1;
  const double stripes = 1 + in_flight + at_work * of_request;
  return 1 + (channels - 1) / stripes * std::max(0.0, 1 - in_flight / channels);
}

/// The busiest resource inside the core group.
double group_cycles(const Config& config, const Traffic& traffic, int active_cpes, double columns) {
  const DmaConfig& dma = config.dma;
  const double port_cycles =
      std::max(dma.port_cycles, static_cast<double>(dma.transaction) / config.cpe.ldm_port);
  if (columns == 0) columns = std::min(active_cpes, config.mesh.columns);
  const double on_a_bus =
      std::min<double>(1, static_cast<double>(ceil_div(config.mesh.columns, dma.buses)) / columns);
  const double on_a_link = std::min<double>(
      1, static_cast<double>(ceil_div(config.mesh.columns * dma.buses_per_link, dma.buses)) / columns);
  return std::max(
      {traffic.engine_cycles, traffic.ldm_bytes / dma.transaction * port_cycles / active_cpes,
       traffic.transactions * on_a_bus * dma.bus_cycles, traffic.transactions * on_a_link * dma.link_cycles,
       traffic.transactions * (memory_round_trip(config) + channel_wait(config)) / dma.outstanding});
}

/// Two resources in series starve each other when their loads are close, which a norm above the larger adds.
double in_series(double a, double b) {
  if (a == 0) return b;
  // The 8-norm, without std::pow, which would be a seventh of the compiler's time.
  const auto eighth_power = [](double x) { return square(square(square(x))); };
  return std::sqrt(std::sqrt(std::sqrt(eighth_power(a) + eighth_power(b))));
}

}  // namespace

void Traffic::add(const Config& config, const Transfer& transfer, double requests) {
  if (config.dma.width != 1) return add(widened(config), transfer, requests);
  if (transfer.block <= 0 || transfer.blocks <= 0) return;
  const DmaConfig& dma = config.dma;
  const Bytes alignment = std::clamp<Bytes>(transfer.alignment, 1, dma.transaction);
  const double blocks = static_cast<double>(transfer.blocks) * requests;
  const double per_block = pieces_touched(transfer.block, alignment, dma.transaction);
  const double count = blocks * per_block;
  const auto merged = [&](Bytes unit) {
    return transfer.put ? blocks * merges_per_block(config, transfer.block, std::min(alignment, unit), unit)
                        : 0;
  };
  const double merges = merged(dma.transaction);
  const double granules = merged(std::min(config.memory.write_granule, dma.transaction));
  const double issue =
      std::max(dma.issue_cycles, transfer.block < dma.transaction ? dma.small_block_cycles : 0);

  transactions += count;
  ldm_bytes += blocks * transfer.block;
  dram_bytes += (count + merges) * dma.transaction;
  if (transfer.put) written_bytes += count * dma.transaction;
  engine_cycles += (count - merges) * issue + std::max(granules * dma.merge_cycles, merges * 2 * issue) +
                   requests * dma.request_cycles;
  // A turn's transactions are taken to share a row: the gaps between blocks usually belong to other CPEs.
  // A merge visits its row twice, to read and later to write.
  const double turns = requests * std::ceil(per_block * transfer.blocks / run_length(config));
  row_visits += turns + std::min(turns, merges);
  const double stride = static_cast<double>(std::max(transfer.stride, transfer.block));
  const double apart = std::max(transfer.block / stride, std::min(1.0, stride / config.memory.interleave));
  request_bytes += count * static_cast<double>(transfer.block * transfer.blocks);
  unshared += count * (transfer.blocks > 1 ? apart : 1);
}

Traffic& Traffic::operator+=(const Traffic& other) {
  dram_bytes += other.dram_bytes;
  written_bytes += other.written_bytes;
  ldm_bytes += other.ldm_bytes;
  transactions += other.transactions;
  engine_cycles += other.engine_cycles;
  row_visits += other.row_visits;
  unshared += other.unshared;
  own += other.own;
  request_bytes += other.request_bytes;
  return *this;
}

Traffic Traffic::operator*(double factor) const {
  return {dram_bytes * factor,   written_bytes * factor, ldm_bytes * factor,
          transactions * factor, engine_cycles * factor, row_visits * factor,
          unshared * factor,     own * factor,           request_bytes * factor};
}

double traffic_cycles(const Config& config, const Traffic& of_busiest_group, int active_cpes_per_group,
                      int active_groups, Crowd crowd) {
  const Traffic& traffic = of_busiest_group;
  if (traffic.transactions <= 0) return 0;
  if (config.dma.width != 1)
    return traffic_cycles(widened(config), traffic, active_cpes_per_group, active_groups, crowd);
  const bool interleaved = crowd.spread || config.memory.placement == Placement::kInterleaved;
  const double controllers = interleaved ? config.core_groups : 1;
  const int remote_groups = active_groups < controllers ? active_groups : active_groups - 1;
  const double group = group_cycles(config, traffic, std::max(1, active_cpes_per_group), crowd.columns);
  const double port = traffic.transactions * config.memory.remote_cycles * remote_groups / controllers;
  const MemoryConfig& memory = config.memory;
  const int at_work = std::clamp(active_cpes_per_group, 1, config.dma.buses * config.dma.requests_per_bus);
  const double streams = active_groups * at_work / (crowd.adjacent ? kRowSharers : 1);
  const double banks =
      controllers * memory.channels * memory.ranks * memory.banks / config.group_interleave();
  const double misses = streams / (streams + kRequestsForHalf * banks);
  const double dram = controller_cycles(config, traffic, misses) *
                      channel_imbalance(config, traffic, at_work, crowd.adjacent) * active_groups /
                      controllers;

  // Stripes choose controllers at random and only so many are at work, so a controller sometimes has none:
  // the utilisation of n customers on m servers is n / (n + m - 1). A lone engine does not notice.
  const double stripes = active_groups * kStripesAtOnce *
                         std::sqrt(traffic.unshared > 0 ? traffic.unshared / traffic.transactions : 1);
  const double idle =
      active_groups > 1 ? (controllers - 1) / stripes * (1 - traffic.own / traffic.transactions) : 0;
  return in_series(group, in_series(port, dram) * (1 + idle));
}

double dma_latency(const Config& config) {
  if (config.dma.width != 1) return dma_latency(widened(config));
  return config.dma.startup + std::ceil(config.dma.request_cycles + memory_round_trip(config)) +
         config.dma.reply;
}

}  // namespace swsim
