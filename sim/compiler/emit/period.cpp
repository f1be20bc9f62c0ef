#include "sim/compiler/emit/period.h"

#include <algorithm>
#include <numeric>

namespace swsim::compiler {

std::int64_t period_of_work(const TiledKernel& kernel, const Positions& positions, Code& code) {
  const Structure& k = kernel.structure;
  const LoopTiling& root = kernel.tiling.loops[0];
  const auto dealt_in_time = [&](const Product& product) {
    return product.band && k.dims[product.band->row].level == Level::kTime;
  };
  if (std::ranges::any_of(k.products, dealt_in_time)) return root.iterations;
  const std::int64_t teams = root.positions[0];
  const std::int64_t blocks = root.work / root.blocks[0];
  const std::int64_t period = std::min(root.iterations, blocks / std::gcd(blocks, teams));
  if (period % 2 != 0) return period;

  // Blocks from both ends of a triangle often make even pairs.
  for (std::int64_t team = 0; team < teams; ++team) {
    const Positions first = positions.of_team(team);
    std::vector<std::int64_t> pairs(period / 2);
    for (std::int64_t iteration = 0; iteration < period; ++iteration) {
      const Counters at(k.loops.size(), code.number(iteration));
      for (int loop = 1; loop < k.loops.size(); ++loop) {
        const Positions::Range range = first.range(loop, at);
        pairs[iteration / 2] += range.last.lowest() - range.first.lowest();
      }
    }
    if (std::ranges::min(pairs) != std::ranges::max(pairs)) return period;
  }
  return 2;
}

}  // namespace swsim::compiler
