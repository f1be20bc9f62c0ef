#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/compiler/dataflow/dataflow.h"
#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// The scopes and terms of one kernel that computes `members` (in ascending order) and stores those that are
/// needed elsewhere. These are the fusion rules: where the kinds do not fit together, `refusal` says why.
std::optional<Structure> build_structure(const Dataflow& flow, const std::vector<PrimitiveId>& members,
                                         int lanes, std::string& refusal);

}  // namespace swsim::compiler
