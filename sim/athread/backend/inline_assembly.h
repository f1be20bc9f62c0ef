// What the text of an `asm` statement does. Real programs' constraints often say less.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "sim/athread/backend/machine.h"

namespace swsim::slave_cc {

struct AssemblyFacts {
  int statements = 0;
  Opcode first = Opcode::nop;
  bool pure = true;          ///< it only computes on registers
  bool only_buses = true;    ///< it does nothing else than compute, and send or receive
  bool understood = true;    ///< every statement is a known instruction or a label
  bool names_label = false;  ///< so a second copy would not assemble
  std::set<int> written_operands;
  std::set<Vreg> named_registers;  ///< those that hold values
};

/// `text` is as in LLVM IR: `$1` or `${1:x}` is an operand, and `$$` a dollar.
AssemblyFacts study_assembly(const std::string& text);

/// The number of `$N`, `$sp` and the like, given without the dollar.
std::optional<Vreg> register_named(const std::string& name);

}  // namespace swsim::slave_cc
