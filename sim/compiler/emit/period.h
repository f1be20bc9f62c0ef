#pragma once

#include "sim/compiler/emit/position.h"

namespace swsim::compiler {

/// For a kernel that skips chunks: a number of iterations of its outermost loop after which every team has
/// done as much as after each such number before.
std::int64_t period_of_work(const TiledKernel& kernel, const Positions& positions, Code& code);

}  // namespace swsim::compiler
