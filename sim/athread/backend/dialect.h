// Where the vendor's C is not clang's. These functions edit preprocessed text, and keep its lines.
#pragma once

#include <string>

namespace swsim::slave_cc {

/// clang checks `asm` against x86-64. So the constraint `f` becomes `r`, and the register $N becomes xmmN.
void rewrite_assembly(std::string& text);

/// GCC lets a file call a `void` function before it declares it. This declares those that clang's
/// `diagnostics` reject for that, and returns whether there was one.
bool declare_procedures(std::string& text, const std::string& diagnostics);

/// Spells out each conversion of a vector that clang's `diagnostics` of this text reject, by the functions of
/// simd.h. They must have source ranges. Returns whether there was one.
bool rewrite_conversions(std::string& text, const std::string& diagnostics);

}  // namespace swsim::slave_cc
