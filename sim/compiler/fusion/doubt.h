// How far the cost model can be trusted between two ways to divide a graph.
#pragma once

#include "sim/compiler/fusion/fuser.h"

namespace swsim::compiler {

/// Whether both have the same kernels, as far as their predictions show.
bool are_alike(Fuser& first, Fuser& second);

/// The share of the first's predicted time that is spent in kernels which the second lacks.
double differing_share(Fuser& first, Fuser& second);

/// The launches of one program that the other does not have.
Program launches_apart(const Compiled& compiled, const Compiled& other);

/// Whether the first's predicted lead is more than the errors of the kernels that differ could add up to.
bool is_surely_faster(Fuser& first, Fuser& second);

}  // namespace swsim::compiler
