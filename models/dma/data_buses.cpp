#include "models/dma/data_buses.h"

#include <bit>

namespace swsim {

DataBuses::DataBuses(const Config& config)
    : link_time_(Clock(config).from_cycles(config.dma.link_cycles)),
      bus_time_(Clock(config).from_cycles(config.dma.bus_cycles)),
      port_time_(Clock(config).from_cycles(config.dma.port_cycles)),
      transaction_bits_(std::countr_zero(static_cast<std::uint64_t>(config.dma.transaction))),
      links_(ceil_div(config.dma.buses, config.dma.buses_per_link)),
      buses_(config.dma.buses),
      rows_(config.mesh.rows) {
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
  }
  return done;
}

}  // namespace swsim
