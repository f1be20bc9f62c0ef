// What CPEs and MPEs ask of the memory system, and what it answers. The memory system keeps time only:
// whoever submits a request checks its bounds and moves its bytes.
#pragma once

#include <cstdint>

#include "models/base/units.h"
#include "models/memory/address.h"

namespace swsim {

struct DmaRequest {
  enum class Kind : std::uint8_t { kGet, kPut, kBroadcast };

  Kind kind = Kind::kGet;
  int group = 0;
  int cpe = 0;      ///< row * columns + column
  Cycles time = 0;  ///< when the instruction issued; never before that of the CPE's last request
  Address address = 0;
  Bytes size = 0;
  Bytes block = 0;  ///< 0 for one block
  Bytes gap = 0;
  std::uint64_t rows = 0;  ///< kBroadcast: a bit for each row
  std::uint64_t tag = 0;   ///< comes back with the reply
};

/// A CPE's load or store without DMA, or the fill or write-back of one of the MPE's cache lines.
struct DirectAccess {
  bool write = false;
  bool from_mpe = false;
  int group = 0;
  int cpe = 0;  ///< orders accesses of the same cycle
  Cycles time = 0;
  Address address = 0;
  Bytes size = 0;
  std::uint64_t tag = 0;
};

/// Hears each reply as soon as its time is known, which is before that time. One CPE's DMA replies come in
/// the order of its requests. A listener must not submit from inside these calls: it notifies an event.
class ReplyListener {
 public:
  virtual ~ReplyListener() = default;
  /// The reply word changes at `time`, and the request leaves the CPE's queue.
  virtual void dma_done(const DmaRequest& request, Cycles time) = 0;
  /// A load's value can be used, or a store has been accepted, at `time`.
  virtual void access_done(const DirectAccess& access, Cycles time) = 0;
};

/// Counted since the last reset, for one core group's DMA engine and its memory controller.
struct MemoryStatistics {
  Bytes dma_requested_bytes = 0;
  Bytes dma_delivered_bytes = 0;  ///< a broadcast counts once
  Bytes dram_read_bytes = 0;      ///< over the pins, so in whole transactions
  Bytes dram_write_bytes = 0;
  std::int64_t row_misses = 0;
  std::int64_t turnarounds = 0;  ///< changes between reading and writing
  std::int64_t refreshes = 0;
};

}  // namespace swsim
