// One macro of format 1 as a line of text.
#pragma once

#include <string>

#include "models/trace/scanner.h"

namespace swsim {

/// `label` names a branch's target.
std::string write_instruction(const Instruction& instruction, const std::string& label);

/// Reads the operands that follow `mnemonic`. A branch's target goes to `label`.
Instruction read_instruction(const std::string& mnemonic, TraceScanner& line, std::string& label);

}  // namespace swsim
