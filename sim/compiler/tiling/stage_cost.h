// Static estimates for loop nests over LDM.
#pragma once

#include <map>
#include <tuple>

#include "sim/codegen/block.h"
#include "sim/compiler/tiling/tiling.h"

namespace swsim::compiler {

/// What one vector of a stage costs, whatever the tile's size.
struct StageCost {
  double issue = 0;    ///< cycles of the busier pipe
  double latency = 0;  ///< of its longest chain
  double instructions = 0;
  int constants = 0;  ///< at most so many words of LDM
};

/// Finds each operation's cost by scheduling its instructions once.
class StageCosts {
 public:
  explicit StageCosts(const Config& config) : config_(config) {}
  /// One for each stage.
  std::vector<StageCost> of(const Structure& structure);

 private:
  StageCost of(const Structure& structure, const Stage& stage);
  StageCost of_operation(const Structure& structure, const Term& term);

  const Config& config_;
  std::map<std::tuple<MapOp, DataType, int, std::uint64_t>, StageCost> operations_;
};

struct NestCost {
  int unroll = 1;
  double cycles = 0;  ///< for one run, with the exchange between CPEs that ends a reduction in LDM
  double instructions = 0;
};

/// Unrolls a stage as far as its runs repay the first fetch of the longer code.
NestCost plan_nest(const Structure& structure, const Tiling& tiling, const Stage& stage,
                   const StageCost& cost, const Config& config);

/// What it costs to run so many instructions for the first time in a launch.
double cold_fetch_cycles(double instructions, const Config& config);

/// Cycles to combine a reduction's partial results over the buses.
double exchange_cycles(const Structure& structure, const Tiling& tiling, TermId reduction,
                       const Config& config);

}  // namespace swsim::compiler
