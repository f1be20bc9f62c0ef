// When arrays are live, and what follows from that.
#pragma once

#include <vector>

#include "models/trace/program.h"

namespace swsim::compiler {

/// An array is live from the first launch that names it to the last, unless this says more. The functions
/// below take one for each of the program's arrays.
struct Lifetime {
  bool from_start = false;
  bool to_end = false;

  bool is_temporary() const { return !from_start && !to_end; }
};

/// The most bytes that are live in any launch.
Bytes peak_bytes(const Program& program, const std::vector<Lifetime>& lifetimes);

/// Lets temporary arrays whose launches do not overlap be one. Returns what became of each array's number.
std::vector<int> reuse_arrays(Program& program, const std::vector<Lifetime>& lifetimes);

}  // namespace swsim::compiler
