// Where the vendor's C is not clang's. Both functions edit preprocessed text, and keep its lines.
#pragma once

#include <string>

namespace swsim::slave_cc {

/// clang checks `asm` against x86-64. So the constraint `f` becomes `r`, and the register $N becomes xmmN.
void rewrite_assembly(std::string& text);

/// Spells out each conversion of a vector that clang's `diagnostics` of this text reject, by the functions of
/// simd.h. They must have source ranges. Returns whether there was one.
bool rewrite_conversions(std::string& text, const std::string& diagnostics);

}  // namespace swsim::slave_cc
