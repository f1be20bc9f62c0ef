#include "models/dma/data_buses.h"

#include <bit>

namespace swsim {
namespace {

const MemoryStatistic kBroadcasts("dma.broadcast_transactions", "transactions",
                                  "Went to whole rows of CPEs at once");
const MemoryStatistic kLinkBusy(
    "dma.link_busy", "cycles", "A link between a DMA engine and its data buses was held",
    {"dma_link", [](const Config& config) -> double {
       return static_cast<double>(config.core_groups * ceil_div(config.dma.buses, config.dma.buses_per_link));
     }});
const MemoryStatistic kDataBusBusy("dma.bus_busy", "cycles", "A data bus was held",
                                   {"dma_bus", [](const Config& config) -> double {
                                      return config.core_groups * config.dma.buses;
                                    }});
const MemoryStatistic kPortBusy("dma.port_busy", "cycles", "A CPE's port to its data bus was held",
                                {"dma_port", [](const Config& config) -> double { return config.cpes(); }});

}  // namespace

DataBuses::DataBuses(const Config& config)
    : clock_(config),
      link_time_(clock_.from_cycles(config.dma.link_cycles)),
      bus_time_(clock_.from_cycles(config.dma.bus_cycles)),
      port_time_(
          clock_.from_cycles(std::max(config.dma.port_cycles, static_cast<double>(config.dma.transaction) /
                                                                  static_cast<double>(config.cpe.ldm_port)))),
      transaction_bits_(std::countr_zero(static_cast<std::uint64_t>(config.dma.transaction))),
      links_(ceil_div(config.dma.buses, config.dma.buses_per_link)),
      buses_(config.dma.buses),
      rows_(config.mesh.rows),
      columns_(config.mesh.columns) {
  for (int row = 0; row < config.mesh.rows; ++row) {
    for (int column = 0; column < config.mesh.columns; ++column) {
      const int bus = column * config.dma.buses / config.mesh.columns;
      ports_.push_back({row, bus, bus / config.dma.buses_per_link});
    }
  }
}

void DataBuses::reset() {
  std::fill(links_.begin(), links_.end(), 0);
  std::fill(buses_.begin(), buses_.end(), 0);
  std::fill(rows_.begin(), rows_.end(), Row{});
  for (Port& port : ports_) port.free = 0;
  carried_ = ports_busy_ = 0;
  counts_ = {};
}

MemoryCounts DataBuses::counts() const {
  MemoryCounts counts = counts_;
  counts[kLinkBusy] = clock_.cycles((carried_ + counts[kBroadcasts] * std::ssize(links_)) * link_time_);
  counts[kDataBusBusy] = clock_.cycles((carried_ + counts[kBroadcasts] * std::ssize(buses_)) * bus_time_);
  counts[kPortBusy] = clock_.cycles(ports_busy_);
  return counts;
}

Ticks DataBuses::broadcast(std::uint64_t rows, Bytes bytes, Ticks ready) {
  const Ticks on_links = std::max(ready, *std::max_element(links_.begin(), links_.end()));
  const Ticks on_buses = std::max(on_links, *std::max_element(buses_.begin(), buses_.end()));
  std::fill(links_.begin(), links_.end(), on_links + link_time_);
  std::fill(buses_.begin(), buses_.end(), on_buses + bus_time_);
  Ticks done = std::max(on_links + link_time_, on_buses + bus_time_);
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    if ((rows >> index & 1) == 0) continue;
    Row& row = rows_[index];
    row.broadcast_end = row.all_free = std::max(on_buses, row.all_free) + port_time(bytes);
    done = std::max(done, row.all_free);
    ports_busy_ += columns_ * port_time(bytes);
  }
  ++counts_[kBroadcasts];
  return done;
}

}  // namespace swsim
