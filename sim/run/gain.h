// Where the difference between two fusion levels comes from.
#pragma once

#include <string>
#include <vector>

#include "sim/run/result.h"

namespace swsim {

/// Cycles saved, by cause. The parts add up to the difference of the two runs; a negative one was lost.
struct Gain {
  Cycles folded_normalisation = 0;  ///< whole kernels, launch included, whose nodes went into weights
  Cycles launches = 0;              ///< launch and join, in the other kernels
  Cycles dram_traffic = 0;          ///< waiting for DMA and direct accesses
  Cycles instructions = 0;          ///< issuing, and stalling on operands

  Cycles total() const { return folded_normalisation + launches + dram_traffic + instructions; }
};

Gain split_gain(const RunResult& base, const RunResult& fused);

double speedup(const RunResult& base, const RunResult& fused);
/// Of the same programs, which were planned to save launches.
double speedup_without_launch(const RunResult& base, const RunResult& fused);
/// Of programs that were planned for free launches. Both results need their `free_launch_cycles`.
double speedup_without_launch_recompiled(const RunResult& base, const RunResult& fused);

/// The smallest set of nodes that is a whole number of kernels in both runs.
struct FusedGroup {
  std::vector<std::string> nodes;
  std::vector<std::string> ops;
  Cycles base_cycles = 0;
  Cycles fused_cycles = 0;
  int base_launches = 0;
  int fused_launches = 0;
};

/// In the order of the fused run.
std::vector<FusedGroup> fused_groups(const RunResult& base, const RunResult& fused);

}  // namespace swsim
