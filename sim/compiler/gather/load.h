// The cost model's view of a kernel whose CPEs each work through tiles of their own, with one buffer.
#pragma once

#include <algorithm>

#include "sim/compiler/tiling/search.h"
#include "sim/compiler/traffic/traffic.h"

namespace swsim::compiler {

class IndexedLoad {
 public:
  IndexedLoad(const Config& config, std::int64_t tiles)
      : config_(config),
        rounds_(static_cast<double>(ceil_div(tiles, config.cpes()))),
        groups_(static_cast<int>(std::min<std::int64_t>(config.core_groups, tiles))),
        group_tiles_(static_cast<double>(ceil_div(tiles, groups_))) {}

  /// So many requests of this shape in each tile.
  void transfer(bool put, Bytes block, std::int64_t blocks, Bytes stride, double requests) {
    const Bytes starts = block | stride | config_.dma.transaction;
    traffic_.add(config_, {put, block, blocks, stride, starts & -starts}, group_tiles_ * requests);
  }

  /// A tile computes for `cycles`, and waits for DMA `waits` times.
  Estimate estimate(double cycles, double waits) const {
    constexpr int kCyclesPerTile = 200;
    constexpr int kInstructions = 100;
    Estimate estimate{.compute = rounds_ * (kCyclesPerTile + cycles)};
    const auto cpes = static_cast<int>(std::min<double>(group_tiles_, config_.cpes_per_group()));
    estimate.dma = traffic_cycles(config_, traffic_, cpes, groups_);
    const double waiting = estimate.compute + rounds_ * waits * dma_latency(config_);
    estimate.fetch = cold_fetch_cycles(kInstructions, config_);
    estimate.cycles =
        std::max(estimate.dma, waiting) + std::min(estimate.dma, waiting) / (rounds_ + 1) + estimate.fetch;
    return estimate;
  }

 private:
  const Config& config_;
  double rounds_;
  int groups_;
  double group_tiles_;
  Traffic traffic_;
};

}  // namespace swsim::compiler
