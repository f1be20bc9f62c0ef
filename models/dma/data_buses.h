#pragma once

#include <algorithm>
#include <vector>

#include "models/memory/clock.h"
#include "models/statistics/registry.h"

namespace swsim {

/// The way between a DMA engine and its CPEs' LDMs: a link, then a data bus, then the CPE's port. Each serves
/// transactions in order. A link and a bus are held for a whole transaction, a port only for its bytes.
class DataBuses {
 public:
  explicit DataBuses(const Config& config);

  void reset();
  int bus_of(int cpe) const { return ports_[cpe].bus; }
  int link_of(int cpe) const { return ports_[cpe].link; }
  int links() const { return static_cast<int>(links_.size()); }
  /// Since the last reset.
  MemoryCounts counts() const;

  /// Moves `bytes` to or from one CPE, starting no earlier than `ready`. Returns when they have arrived.
  [[gnu::always_inline]] Ticks carry(int cpe, Bytes bytes, Ticks ready) {
    Port& port = ports_[cpe];
    Row& row = rows_[port.row];
    const Ticks on_link = std::max(ready, links_[port.link]);
    const Ticks on_bus = std::max(on_link, buses_[port.bus]);
    links_[port.link] = on_link + link_time_;
    buses_[port.bus] = on_bus + bus_time_;
    const Ticks on_port = port_time(bytes);
    port.free = std::max({on_bus, port.free, row.broadcast_end}) + on_port;
    row.all_free = std::max(row.all_free, port.free);
    ++carried_;
    ports_busy_ += on_port;
    return std::max({on_link + link_time_, on_bus + bus_time_, port.free});
  }

  /// The same to every CPE of some rows, over all links and buses at once.
  Ticks broadcast(std::uint64_t rows, Bytes bytes, Ticks ready);

 private:
  struct Port {
    int row;
    int bus;
    int link;
    Ticks free = 0;
  };
  /// Stands for a row's ports, so that a broadcast need not visit each.
  struct Row {
    Ticks broadcast_end = 0;
    Ticks all_free = 0;
  };

  Ticks port_time(Bytes bytes) const { return bytes * port_time_ >> transaction_bits_; }

  Clock clock_;
  Ticks link_time_;
  Ticks bus_time_;
  Ticks port_time_;
  int transaction_bits_;
  std::vector<Ticks> links_;  ///< when each is free
  std::vector<Ticks> buses_;
  std::vector<Port> ports_;
  std::vector<Row> rows_;
  int columns_;
  std::int64_t carried_ = 0;  ///< transactions for one CPE
  Ticks ports_busy_ = 0;
  MemoryCounts counts_;
};

}  // namespace swsim
