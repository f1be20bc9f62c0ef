#pragma once

#include <algorithm>
#include <vector>

#include "models/memory/grant.h"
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

  /// Moves transactions to or from one CPE, each starting no earlier than its time. That becomes when it has
  /// arrived.
  void carry(int cpe, std::span<Transaction> transactions) {
    Port& port = ports_[cpe];
    Row& row = rows_[port.row];
    Ticks link = links_[port.link];
    Ticks bus = buses_[port.bus];
    Ticks free = std::max(port.free, row.broadcast_end);
    Ticks busy = 0;
    for (Transaction& transaction : transactions) {
      const Ticks on_link = std::max(transaction.time, link);
      const Ticks on_bus = std::max(on_link, bus);
      link = on_link + link_time_;
      bus = on_bus + bus_time_;
      busy += port_time(transaction.bytes);
      free = std::max(on_bus, free) + port_time(transaction.bytes);
      transaction.time = std::max({link, bus, free});
    }
    links_[port.link] = link;
    buses_[port.bus] = bus;
    port.free = free;
    row.all_free = std::max(row.all_free, free);
    carried_ += std::ssize(transactions);
    ports_busy_ += busy;
  }

  /// One transaction to every CPE of some rows, over all links and buses at once. Returns when it has
  /// arrived.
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
