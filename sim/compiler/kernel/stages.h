#pragma once

#include <string>

#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// Whether a term is an FP32 value as it lies in LDM, so that reading it needs no rounding.
bool is_stored_single(const Structure& structure, TermId id);

/// Decides which terms live in registers and which in LDM, and orders each scope's steps. Fails if a loop
/// nest would need more registers than there are.
bool form_stages(Structure& structure, std::string& refusal);

/// What the lanes run along for a tile with these dimensions.
DimId vector_dim(const Structure& structure, int scope, const Dims& dims);

/// Whether a stage reads the term from LDM rather than computing it.
bool is_read(const Term& term, const Stage& stage, TermId id);

}  // namespace swsim::compiler
