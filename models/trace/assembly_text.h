// One real instruction, or a note, as a line of the chip's assembly language.
#pragma once

#include <string>

#include "models/isa/instruction_set.h"
#include "models/trace/scanner.h"

namespace swsim {

/// What swsim needs to know beyond the instructions follows this, so that other assemblers see a comment.
inline constexpr std::string_view kNoteMark = "#@";

/// `label` names a branch's target.
std::string write_assembly_line(const Instruction& instruction, const std::string& label);

/// Reads the operands that follow a mnemonic, up to the end of the line. A branch's target goes to `label`.
Instruction read_assembly_line(const InstructionInfo& info, TraceScanner& line, std::string& label);

/// Reads the rest of a line that began with the mark and `word`.
Instruction read_note(const std::string& word, TraceScanner& line);

/// Reads what follows the mark on an instruction's line.
void read_trailing_note(Instruction& instruction, TraceScanner& line);

}  // namespace swsim
