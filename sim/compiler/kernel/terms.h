// Adding terms to a kernel under construction.
#pragma once

#include <string>

#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// Thrown where a fusion rule forbids the kernel.
struct Refusal {
  std::string reason;
};

TermId add_term(Structure& structure, Term term);
TermId add_scalar(Structure& structure, int scope, double value);
/// It varies along all the dimensions of its inputs.
TermId add_map(Structure& structure, int scope, MapOp op, const Few<TermId>& inputs, DataType precision);

}  // namespace swsim::compiler
