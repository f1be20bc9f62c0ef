// Slave assembly, in the vendor's GNU syntax.
#pragma once

#include <string>

#include "sim/athread/backend/machine.h"
#include "sim/athread/backend/symbols.h"

namespace llvm {
class GlobalVariable;
}

namespace swsim::slave_cc {

/// `.globl` or `.weak`, if the name is seen outside its file.
std::string write_visibility(const llvm::GlobalValue& value, ModuleNames& names);

/// From `.ent` to `.end`.
std::string write_routine(Routine routine, ModuleNames& names);

/// With its section and its initial value.
std::string write_variable(const llvm::GlobalVariable& variable, ModuleNames& names);

}  // namespace swsim::slave_cc
