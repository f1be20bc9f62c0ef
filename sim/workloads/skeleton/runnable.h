#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sim/graph/graph.h"
#include "sim/workloads/workload.h"

namespace swsim::skeleton {

/// A chain as a graph on padded matrices.
struct ChainGraph {
  Graph graph;
  std::vector<std::int64_t> output_elements;
  std::vector<std::vector<std::string>> library_kernels;  ///< the nodes of each launch of the unfused chain
};

std::unique_ptr<Runnable> make_runnable(ChainGraph chain);

}  // namespace swsim::skeleton
