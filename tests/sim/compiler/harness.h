#pragma once

#include <string>
#include <vector>

#include "sim/compiler/compile.h"

namespace swsim::test {

struct Outcome {
  Compiled compiled;
  Cycles cycles = 0;
  std::vector<Cycles> kernel_cycles;
  Bytes dram_bytes = 0;
  double gflops = 0;
  double error = 0;  ///< relative to the reference's largest magnitude, if data moved

  std::size_t launches() const { return compiled.kernels.size(); }
};

struct Trial {
  std::string workload;  ///< YAML text or a built-in name
  CompileOptions options;
  std::vector<std::string> settings;
  std::int64_t batch = 0;  ///< 0 for the workload's own

  Compiled compiled() const;
  Outcome timed() const;
  /// Moves data too, and requires the reference's results.
  Outcome checked() const;
};

}  // namespace swsim::test
