// The memory system alone, driven by scripted cores.
#pragma once

#include <vector>

#include "models/dma/memory_system.h"

namespace swsim::test {

struct BenchStep {
  enum class Kind { kDma, kDirect, kWait, kDelay, kBarrier };
  Kind kind;
  DmaRequest request{};  ///< kDma; for kDirect, its kind, address and size
  Cycles cycles = 0;     ///< kDelay; for kWait, how many requests may stay unanswered
};

/// Each CPE's steps, by group, row and column. A CPE ends when all its requests are answered.
using BenchScripts = std::vector<std::vector<BenchStep>>;

struct BenchResult {
  Cycles cycles = 0;
  MemoryStatistics total;
};

/// Runs each set of scripts after a reset, in a child process because SystemC elaborates only once.
std::vector<BenchResult> run_bench(const Config& config, const std::vector<BenchScripts>& runs,
                                   const ControllerFactory& make_controller = {});

}  // namespace swsim::test
