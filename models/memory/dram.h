// One channel's scheduling and its DRAM banks, without SystemC.
#pragma once

#include <array>
#include <vector>

#include "models/memory/address.h"
#include "models/memory/clock.h"
#include "models/memory/grant.h"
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

/// Each access is answered at once, with the first place in the schedule that JEDEC's timings allow. Within
/// `memory.window` accesses, that may lie before those of earlier ones: it takes pins that they leave idle,
/// and uses a row that they are about to close. Rows stay open. Writes wait in a queue until it fills or the
/// pins fall idle. Addresses are the channel's own, and each access is one transaction.
class Dram {
 public:
  explicit Dram(const Config& config);

  void reset(Ticks now);
  /// Returns when the last byte has crossed the pins.
  Ticks read(Address address, Ticks arrival);
  /// Returns when the controller asks for the data: once the pins could have served all that came before.
  Ticks write(Address address, Bytes size, Ticks arrival);
  /// Reads or writes each in turn, and replaces its time of arrival with that answer.
  void serve(std::span<Transaction> transactions);
  /// Whether such a write reads its transaction first.
  bool merges(Address address, Bytes size) const { return ((address | size) & (granule_ - 1)) != 0; }

  const DramStatistics& statistics() const { return statistics_; }
  MemoryCounts counts() const;

 private:
  struct Timings {
    Ticks burst, turnaround, merge, cl, cwl, rcd, rp, ras, rrd, faw, wr, wtr, rtp, rfc, refi;
    Ticks same_group;  ///< idle pins between two transactions of one bank group
    Ticks rrd_l, wtr_l, rtrs;
  };
  /// The time for which a bank holds one row.
  struct Visit {
    std::int64_t row;
    Ticks column_ready;
    Ticks precharge;  ///< the earliest so far, until another visit follows
  };
  struct Bank {
    std::vector<Visit> closing;  ///< oldest first
    Visit open;
    int group;  ///< numbered through the ranks
    int rank;
  };
  struct Activate {
    Ticks time;
    int group;
  };
  /// Idle pins between two bursts in the present direction.
  struct Gap {
    Ticks start;
    Ticks end;
    const Bank* before;
    const Bank* after;
  };
  struct QueuedWrite {
    Address address;
    Ticks ready;
  };

  template <bool kWrite>
  Ticks access(Address address, Ticks arrival);
  std::size_t follow_read(std::span<Transaction> next);
  void locate(std::int64_t stripe);
  Visit& visit(Bank& bank, std::int64_t row);
  Ticks activate(const Bank& bank, Ticks earliest);
  Ticks spacing(const Bank& first, const Bank& second) const;
  Ticks take_pins(const Bank& bank, Ticks earliest, Ticks horizon);
  void issue(Ticks time);
  void turn_round();
  void refresh(Ticks now);
  void drain_all();
  void drain_while_idle(Ticks now);

  Clock clock_;
  Timings timings_;
  Bytes transaction_;
  Bytes granule_;
  int turn_bits_;    ///< of `memory.group_interleave`
  int stripe_bits_;  ///< of what lies in that many banks together
  int stripes_in_row_bits_;
  int bank_bits_;
  bool hashed_;
  std::size_t write_queue_;

  std::vector<Bank> banks_;
  std::vector<std::vector<Activate>> activates_;  ///< each rank's recent and coming ones, in order of time
  std::vector<Ticks> opened_;  ///< by rank: its first activate since the last refresh, if any
  Ticks open_ = 0;             ///< how long ranks had a row open, up to the last refresh
  std::vector<Gap> gaps_;      ///< in order of time
  std::vector<QueuedWrite> writes_;
  /// For each of the last `memory.window` accesses, when it and all before it have been issued.
  std::vector<Ticks> window_;
  std::size_t oldest_ = 0;
  Ticks all_issued_ = 0;
  Ticks seen_ = 0;  ///< when the latest access entered the window

  // The last look-up in the address map, which usually serves the next access too.
  std::int64_t stripe_ = -1;
  std::size_t bank_ = 0;
  std::int64_t row_ = 0;

  Ticks pins_free_ = 0;
  const Bank* last_on_pins_ = nullptr;
  bool writing_ = false;
  std::vector<Ticks> readable_;  ///< by bank group: the first read command that the writes allow
  Ticks next_refresh_ = 0;
  Ticks refresh_end_ = 0;
  Address merging_ = 0;  ///< the granule that was last read in order to be written
  Ticks merged_ = 0;     ///< when it could be read again
  DramStatistics statistics_;
  MemoryCounts counts_;
};

}  // namespace swsim
