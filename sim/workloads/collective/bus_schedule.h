// From a plan's hops to rounds on the register buses.
//
// Items do not name their sender, and a full receive FIFO stalls the whole bus. So in one round a CPE either
// only sends or only receives, and it receives from one sender. A barrier on each bus in use precedes a
// round. Receivers then always drain their FIFO, at any depth, and nothing can deadlock.
#pragma once

#include "sim/workloads/collective/slots.h"

namespace swsim::collective {

/// The CPEs that share buses, numbered by rows.
struct Grid {
  int rows;
  int columns;

  Bus bus_between(int a, int b) const { return a / columns == b / columns ? Bus::kRow : Bus::kColumn; }
  int position(int node, Bus bus) const { return bus == Bus::kRow ? node % columns : node / columns; }
  /// A number for each row bus and each column bus.
  int line(int node, Bus bus) const { return bus == Bus::kRow ? node / columns : rows + node % columns; }
  std::vector<int> others_on(int node, Bus bus) const;
};

Grid grid_of(const Config& config, Scope scope);

/// Vectors in a row in LDM, counted from the first slot.
struct Run {
  std::int64_t start;
  std::int64_t vectors;

  bool operator<(const Run& other) const {
    return std::pair(start, vectors) < std::pair(other.start, other.vectors);
  }
};

struct Delivery {
  int to;
  std::vector<Run> runs;  ///< empty for a CPE that only overhears a broadcast
};

struct BusTransfer {
  int from;
  Bus bus;
  std::vector<Run> runs;
  std::vector<Delivery> deliveries;  ///< several for a broadcast

  std::int64_t vectors() const;
};

using Round = std::vector<BusTransfer>;

class BusSchedule {
 public:
  BusSchedule(const Plan& plan, const Slots& slots, const Grid& grid);

  /// Of LDM in the fullest CPE, for slices of `slice` vectors.
  std::int64_t vectors_needed(std::int64_t slice) const;
  /// With `from_own_slot`, every message starts as a copy of its source's own.
  std::vector<Round> rounds(std::int64_t slice, bool from_own_slot) const;

 private:
  std::int64_t arrival(int hop, std::int64_t slice) const;
  std::int64_t chunk_start(int chunk, std::int64_t slice) const { return slice * chunk / chunks_; }

  const Slots& slots_;
  Grid grid_;
  int chunks_;
  std::vector<Hop> hops_;
  std::vector<int> transit_;       ///< for each hop that is forwarded, its place after the slots, in chunks
  std::vector<int> transit_size_;  ///< for each node, in chunks
};

}  // namespace swsim::collective
