// Runs a handwritten trace with real data.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "models/chip/simulate.h"
#include "sim/compiler/compile.h"

namespace swsim::test {

inline std::vector<Tensor> move_data(const Config& config, const Compiled& compiled) {
  HostMemory memory(compiled.program);
  compiled.pack(memory);
  simulate(config, compiled.program, {.data = &memory});
  return compiled.unpack(memory);
}

inline Cycles total_cycles(const Config& config, const Program& program, Mode mode = Mode::kFast) {
  Cycles cycles = 0;
  for (const LaunchResult& launch : simulate(config, program, {.mode = mode})) cycles += launch.cycles;
  return cycles;
}

/// Relative to the largest magnitude in `expected`.
inline double relative_error(const Tensor& got, const Tensor& expected) {
  if (got.shape != expected.shape) return std::numeric_limits<double>::infinity();
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.data.size(); ++i) {
    if (!std::isfinite(got.data[i])) return std::numeric_limits<double>::infinity();
    error = std::max(error, std::abs(got.data[i] - expected.data[i]));
    largest = std::max(largest, std::abs(expected.data[i]));
  }
  return error / largest;
}

}  // namespace swsim::test
