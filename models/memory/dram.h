// One controller's scheduling and its DDR3 banks, without SystemC.
#pragma once

#include <array>
#include <vector>

#include "models/memory/address.h"
#include "models/memory/clock.h"
#include "models/statistics/registry.h"

namespace swsim {

struct DramStatistics {
  Bytes read_bytes = 0;
  Bytes write_bytes = 0;
  std::int64_t row_misses = 0;
  std::int64_t turnarounds = 0;
  std::int64_t refreshes = 0;
  std::int64_t row_hits = 0;
  Ticks busy = 0;  ///< how long the pins were held, which gives the utilisation of `dram`
};

/// Reads use the pins in order of arrival. Writes wait in a queue until it fills or the pins fall idle. Rows
/// stay open, and a bank opens the next row as soon as the transaction has arrived, while others use the
/// pins. Addresses are the controller's own, and each access is one transaction.
class Dram {
 public:
  explicit Dram(const Config& config);

  void reset(Ticks now);
  /// Returns when the last byte has crossed the pins.
  Ticks read(Address address, Ticks arrival);
  /// Returns when the controller asks for the data: once the pins could have served all that came before.
  Ticks write(Address address, Bytes size, Ticks arrival);
  /// Whether such a write reads its transaction first.
  bool merges(Address address, Bytes size) const { return ((address | size) & (granule_ - 1)) != 0; }

  const DramStatistics& statistics() const { return statistics_; }
  const MemoryCounts& counts() const { return counts_; }

 private:
  struct Timings {
    Ticks burst, turnaround, merge, cl, cwl, rcd, rp, ras, rrd, faw, wr, wtr, rtp, rfc, refi;
  };
  struct Bank {
    std::int64_t open_row;
    Ticks column_ready;
    Ticks precharge_ready;
  };
  struct QueuedWrite {
    Address address;
    Ticks ready;
  };

  Bank& open(Address address, Ticks arrival);
  void refresh(Ticks now);
  void write_to_pins(const QueuedWrite& write);
  void drain_all();
  void drain_while_idle(Ticks now);

  Timings timings_;
  Bytes transaction_;
  Bytes granule_;
  int row_bits_;
  int bank_bits_;
  std::size_t write_queue_;

  std::vector<Bank> banks_;
  std::size_t last_bank_ = 0;  ///< saves most look-ups
  std::vector<QueuedWrite> writes_;
  std::array<Ticks, 4> activates_{};  ///< the last four, as a ring
  unsigned next_activate_ = 0;
  Ticks pins_free_ = 0;
  bool writing_ = false;
  Ticks next_refresh_ = 0;
  Ticks refresh_end_ = 0;
  Address merging_ = 0;  ///< the transaction that was last read in order to be written
  Ticks merged_ = 0;
  DramStatistics statistics_;
  MemoryCounts counts_;
};

}  // namespace swsim
