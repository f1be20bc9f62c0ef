#pragma once

#include <vector>

#include "models/trace/program.h"

namespace swsim::compiler {

/// An array is live from the first launch that names it to the last, unless this says more.
struct Lifetime {
  bool from_start = false;
  bool to_end = false;
};

/// The most bytes that are live in any launch. There is a lifetime for each of the program's arrays.
Bytes peak_bytes(const Program& program, const std::vector<Lifetime>& lifetimes);

}  // namespace swsim::compiler
