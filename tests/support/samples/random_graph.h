#pragma once

#include <string>
#include <vector>

namespace swsim::test {

inline constexpr int kAllSteps = 8;

/// A small YAML workload with awkward sizes. By turns it is like a CNN, like a transformer, or a mix of every
/// operator family, in FP32 or FP64. With fewer `steps` it is the start of the same graph.
/// `scale` multiplies most sizes, so that kernels loop over many tiles.
std::string random_graph(unsigned seed, int steps = kAllSteps, int scale = 1);

/// The seeds from 0 to `count` - 1, or those that SWSIM_SEEDS gives as COUNT or as FIRST-LAST.
std::vector<unsigned> seeds(unsigned count);

}  // namespace swsim::test
