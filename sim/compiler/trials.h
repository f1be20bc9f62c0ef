// Simulates plans that the cost model cannot tell apart.
#pragma once

#include "sim/compiler/compile.h"
#include "sim/compiler/fusion/doubt.h"

namespace swsim::compiler {

struct Contender {
  Forecast forecast;
  std::function<Compiled()>
      write;  ///< called at most once; all but the one predicted to be fastest may throw Infeasible
};

/// The one that is predicted to be fastest, unless one that is close proves faster on the `stopwatch`, if
/// there is any. Of equals it is the first.
Compiled fastest(std::vector<Contender> contenders, const Stopwatch& stopwatch);

}  // namespace swsim::compiler
