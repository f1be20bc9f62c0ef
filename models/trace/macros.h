// Format 1's instructions as macros over the real ones. Each costs what its expansion costs.
#pragma once

#include <vector>

#include "models/config/config.h"
#include "models/trace/program.h"

namespace swsim {

/// Hidden registers: the core group's number, the base from which `ldl` reads the launch's arguments, and the
/// control registers 0 to 2, which say where the CPE is.
inline constexpr Reg kGroupRegister = kRegisters;
inline constexpr Reg kArgumentsRegister = kRegisters + 1;
inline constexpr Reg kPositionRegisters = kRegisters + 2;

struct MachineCode {
  std::vector<Instruction> code;  ///< real instructions and notes
  std::vector<int> sources;       ///< for each, the number of the kernel's instruction that it came from
  int lanes = 0;                  ///< that its vector instructions work on
};

/// A valid kernel as this chip runs it. Throws InputError, with the place, for what the chip cannot run.
MachineCode expand_macros(const Config& config, const Program& program, const Kernel& kernel);

}  // namespace swsim
