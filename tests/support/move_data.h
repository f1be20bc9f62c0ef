// Runs a handwritten trace with real data, and holds it to the chip's real instructions.
#pragma once

#include <cmath>

#include "models/chip/simulate.h"
#include "sim/codegen/compiled.h"
#include "sim/graph/tensor_error.h"
#include "tests/support/catch.h"
#include "tests/support/real_code.h"

namespace swsim::test {

inline std::vector<Tensor> move_data(const Config& config, const Compiled& compiled) {
  const std::string unreal = first_unreal(compiled.program, config);
  INFO(unreal);
  REQUIRE(unreal.empty());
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

/// Not below any limit if `expected` is all zero, since agreeing with that proves nothing.
inline double relative_error(const Tensor& got, const Tensor& expected) {
  const TensorError error = tensor_error(got, expected);
  return error.scale > 0 ? error.absolute / error.scale : HUGE_VAL;
}

}  // namespace swsim::test
