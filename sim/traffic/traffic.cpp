#include "sim/traffic/traffic.h"

#include <algorithm>
#include <cmath>

namespace swsim {

void Traffic::add(const Config& config, const Transfer& transfer, double requests) {
  if (transfer.block <= 0 || transfer.blocks <= 0) return;
  const DmaConfig& dma = config.dma;
  const Bytes alignment = std::clamp<Bytes>(transfer.alignment, 1, dma.transaction);
  const double blocks = transfer.blocks * requests;
  const double per_block = 1 + static_cast<double>((transfer.block - 1) & -alignment) / dma.transaction;
  const double count = blocks * per_block;
  const Bytes granule = std::min(config.memory.write_granule, dma.transaction);
  double merges = 0;
  if (transfer.put && ((transfer.block | alignment) & (granule - 1)) != 0)
    merges = blocks * std::min(per_block, 2.0);
  transactions += count;
  ldm_bytes += blocks * transfer.block;
  dram_bytes += (count + merges) * dma.transaction;
  if (transfer.put) written_bytes += count * dma.transaction;
  const double issue = transfer.block < dma.transaction ? std::max(dma.small_block_cycles, dma.issue_cycles)
                                                        : dma.issue_cycles;
  engine_cycles += (count + merges) * issue + requests * dma.request_cycles;
  row_visits += count / dma.grant;
}

Traffic& Traffic::operator+=(const Traffic& other) {
  dram_bytes += other.dram_bytes;
  written_bytes += other.written_bytes;
  ldm_bytes += other.ldm_bytes;
  transactions += other.transactions;
  engine_cycles += other.engine_cycles;
  row_visits += other.row_visits;
  return *this;
}

Traffic Traffic::operator*(double factor) const {
  return {dram_bytes * factor,   written_bytes * factor, ldm_bytes * factor,
          transactions * factor, engine_cycles * factor, row_visits * factor};
}

double traffic_cycles(const Config& config, const Traffic& traffic, int active_cpes_per_group,
                      int active_groups) {
  const MemoryConfig& memory = config.memory;
  const int controllers = memory.placement == Placement::kPrivate ? 1 : config.core_groups;
  const double pins = traffic.dram_bytes * config.clock / (memory.data_rate * memory.bus_width);
  const double ports = traffic.ldm_bytes / config.dma.transaction * config.dma.port_cycles /
                       std::max(1, active_cpes_per_group);
  return std::max({traffic.engine_cycles, ports, 1.4 * pins * active_groups / controllers});
}

double dma_latency(const Config& config) {
  const DmaConfig& dma = config.dma;
  const MemoryConfig& memory = config.memory;
  const double dram =
      memory.timing.rcd + memory.timing.cl + dma.transaction / (memory.data_rate * memory.bus_width);
  return dma.startup + dma.request_cycles + 2 * memory.crossbar + dram * config.clock +
         std::max({dma.link_cycles, dma.bus_cycles, dma.port_cycles}) + dma.reply;
}

}  // namespace swsim
