// DMA that a part of a kernel starts, as the cost model counts it.
#pragma once

#include <algorithm>

#include "sim/compiler/kernel/structure.h"
#include "sim/compiler/traffic/traffic.h"

namespace swsim::compiler {

struct Demand {
  struct Tile {
    double requests = 0;  ///< of one CPE
    double transactions = 0;
  };
  Traffic traffic;
  Few<Tile> tiles;  ///< in the order that they are requested
  double requests = 0;
  double cpes = 0;  ///< of one core group, for the tile that most of them move
  /// Each transaction divided by the mesh columns that share in it. Few columns leave data buses unused.
  double per_column = 0;

  Demand& operator+=(const Demand& other) {
    traffic += other.traffic;
    tiles.insert(tiles.end(), other.tiles.begin(), other.tiles.end());
    requests += other.requests;
    cpes = std::max(cpes, other.cpes);
    per_column += other.per_column;
    return *this;
  }

  /// The share of the transactions that must finish before a queue of this depth takes the last request.
  double stalled_share(int depth) const {
    double excess = requests - depth;
    double stalled = 0;
    for (auto tile = tiles.begin(); excess > 0 && tile != tiles.end(); excess -= tile++->requests) {
      stalled += tile->transactions * std::min(1.0, excess / tile->requests);
    }
    return stalled == 0 ? 0 : stalled / traffic.transactions;
  }
};

}  // namespace swsim::compiler
