#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/compiler/kernel/structure.h"

namespace swsim::compiler {

/// The ways worth trying to deal a kernel's dimensions to rows, columns and lanes, each ready to be tiled.
/// `vector` and `spread` insist on one choice. If there is no way, `refusal` says why.
std::vector<Structure> variants_of(const Structure& structure, int lanes, std::optional<int> vector,
                                   std::optional<int> spread, std::string& refusal);

}  // namespace swsim::compiler
