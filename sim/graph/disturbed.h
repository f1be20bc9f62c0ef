// How far rounding alone can move a graph's outputs. The order of a sum and the last digits of a function are
// the chip's to choose, and that shows where a result cancels to nearly zero, or is then rounded or compared.
#pragma once

#include <vector>

#include "sim/graph/graph.h"

namespace swsim {

/// The reference evaluation with a seeded error of a few units in the last place on what goes into and comes
/// out of each such operator. Trials 2n and 2n + 1 have opposite errors, so one of them crosses a near edge.
/// Operators whose bits are defined, such as FP32's arithmetic and all that moves or selects, stay exact.
std::vector<Tensor> evaluate_disturbed(const Graph& graph, const ValueSource& values, int trial);

}  // namespace swsim
