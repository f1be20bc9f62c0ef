// The checks that a program must pass on any chip.
#pragma once

#include <string>

#include "models/trace/program.h"

namespace swsim {

inline constexpr int kMaxLoopDepth = 32;
inline constexpr Bytes kMaxArrayBytes = Bytes{1} << 42;

/// "FILE:LINE" for an instruction that was read from a file, else its kernel and number.
std::string place_of(const Program& program, const Kernel& kernel, std::size_t instruction);

/// Throws InputError, with the place and the cause, for the first thing that is malformed.
void validate(const Program& program);

}  // namespace swsim
