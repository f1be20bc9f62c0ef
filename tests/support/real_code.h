#pragma once

#include <string>

#include "models/trace/emitter.h"
#include "models/trace/program.h"

namespace swsim::test {

/// The first thing in the program that the chip does not have, or nothing.
inline std::string first_unreal(const Program& program, const Config& config) {
  const OperandRanges ranges(config);
  for (const Kernel& kernel : program.kernels) {
    for (const Instruction& in : kernel.code) {
      if (is_macro(in.op)) return kernel.name + " has a macro";
      if (!is_real(in.op)) continue;
      if (!config.cpe.has(in.op)) return kernel.name + " has an optional instruction";
      for (const Reg reg : {in.d, in.a, in.b, in.c}) {
        if (reg >= kRegisters && reg != kImmediate) return kernel.name + " has a hidden register";
      }
      if (const std::string misfit = ranges.misfit(in); !misfit.empty()) return kernel.name + ": " + misfit;
    }
  }
  return {};
}

}  // namespace swsim::test
