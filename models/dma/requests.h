// What CPEs and MPEs ask of the memory system, and what it answers. The memory system keeps time only:
// whoever submits a request checks its bounds and moves its bytes.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <span>

#include "models/base/units.h"
#include "models/memory/address.h"
#include "models/statistics/registry.h"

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
  /// A controller refused a transaction, or something threw. The memory system does nothing more.
  virtual void memory_failed(const std::exception_ptr& error) { std::rethrow_exception(error); }
};

/// One line of a memory trace.
struct DramTransaction {
  Cycles cycle = 0;  ///< when it reaches the controller
  int controller = 0;
  bool write = false;
  Address address = 0;  ///< the controller's own, of the transaction's first byte
};

/// Takes the next transactions, in order of time.
using MemoryTrace = std::function<void(std::span<const DramTransaction>)>;

/// Counted since the last reset, for one core group's DMA engine and memory controller, or for all.
struct MemoryStatistics {
  Bytes dma_requested_bytes = 0;
  Bytes dma_delivered_bytes = 0;  ///< a broadcast counts once
  Bytes dram_read_bytes = 0;      ///< over the pins, so in whole transactions
  Bytes dram_write_bytes = 0;
  std::int64_t row_misses = 0;
  std::int64_t turnarounds = 0;  ///< changes between reading and writing
  std::int64_t refreshes = 0;
  MemoryCounts counts;    ///< everything that is registered
  bool replaced = false;  ///< a controller is not the stock one, so the configured pins do not bind it
};

}  // namespace swsim
