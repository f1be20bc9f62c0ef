// Takes a core past iterations of a steady loop without running them.
#pragma once

#include <vector>

#include "models/cpe/core.h"

namespace swsim::cores {

/// A core's integers between two iterations.
struct LoopValues {
  void take(const Core& core);

  std::int64_t iteration = 0;
  Scalars scalars{};
  std::vector<Word> words;
};

/// The core stands between two iterations of its innermost loop, a few after `earlier`, and `iterations` is a
/// multiple of those few. The counter moves on, and so does each register that only takes equal steps.
/// Whatever else has changed since `earlier` is unknown afterwards, until the loop computes it afresh.
void leave_out(Core& core, const LoopValues& earlier, std::int64_t iterations);

}  // namespace swsim::cores
