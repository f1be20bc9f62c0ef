// How far the cost model can be trusted between two plans for a graph.
#pragma once

#include <vector>

#include "sim/compiler/tiling/cost.h"

namespace swsim::compiler {

/// What the cost model says of a plan.
struct Forecast {
  double cycles = 0;  ///< with launches and joins
  std::vector<Estimate> kernels;
};

/// Whether both have the same kernels, as far as their predictions show.
bool are_alike(const Forecast& first, const Forecast& second);

/// The share of the first's time that is hard to predict, and spent in kernels which the second lacks.
double share_in_doubt(const Forecast& first, const Forecast& second);

/// Whether the first's predicted lead is more than the errors of the kernels that differ could add up to.
bool is_surely_faster(const Forecast& first, const Forecast& second);

/// A kernel's cycles, less most of those in which its products only count FMAs.
double hard_to_predict(const Estimate& kernel);

}  // namespace swsim::compiler
