// A static estimate of DMA time, from the configuration alone: the occupancy of each resource on the memory
// path, of which the busiest sets the pace.
#pragma once

#include <cstdint>

#include "models/config/config.h"

namespace swsim {

/// One DMA request.
struct Transfer {
  bool put = false;
  Bytes block = 0;
  std::int64_t blocks = 1;
  Bytes stride = 0;  ///< from the start of one block to the start of the next
  /// The largest power of two, at most a transaction, that divides every block's start.
  Bytes alignment = 1;
};

/// What the CPEs of one core group ask for, all together.
struct Traffic {
  double dram_bytes = 0;     ///< over the pins, read and written
  double written_bytes = 0;  ///< the part of `dram_bytes` that is written
  double ldm_bytes = 0;      ///< into and out of LDM
  double transactions = 0;
  double engine_cycles = 0;
  double row_visits = 0;  ///< runs of transactions that reach one DRAM row together
  double unshared =
      0;           ///< transactions, each divided by the CPEs that work in its stripe of interleaved memory
  double own = 0;  ///< transactions that go to the group's own controller by design
  double request_bytes = 0;  ///< transactions, each times the bytes of its request

  /// Adds `requests` requests, counted over the whole core group.
  void add(const Config& config, const Transfer& transfer, double requests);
  Traffic& operator+=(const Traffic& other);
  Traffic operator*(double factor) const;
};

/// How the active CPEs are arranged.
struct Crowd {
  double columns = 0;     ///< they lie in the first so many; with 0 they fill the mesh row by row
  bool adjacent = false;  ///< at any time they work on neighbouring tiles, not each in a region of its own
  bool spread = false;    ///< their arrays lie on all controllers, whatever `memory.placement` says
};

/// Cycles to serve the traffic while requests are always waiting, if every active group asks as much. The
/// first request's latency is not included.
double traffic_cycles(const Config& config, const Traffic& of_busiest_group, int active_cpes_per_group,
                      int active_groups, Crowd crowd = {});

/// The round trip of a lone small request, in cycles.
double dma_latency(const Config& config);

}  // namespace swsim
