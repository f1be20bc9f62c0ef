// Instructions: expressions and symbols become plain numbers, which the trace's reader then takes.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/base/text.h"
#include "models/trace/assembly_text.h"
#include "models/trace/validate.h"
#include "sim/athread/assembler/unit_builder.h"

namespace swsim::athread {
namespace {

const InstructionInfo& known_instruction(const Statement& statement, const std::string& mnemonic) {
  if (const InstructionInfo* info = find_instruction(mnemonic)) return *info;
  std::vector<std::string> known;
  for (const InstructionInfo& info : instruction_set()) known.emplace_back(info.mnemonic);
  statement.refuse(unknown_word("instruction", mnemonic, known));
}

/// Names from Alpha's assembler and shenwei-doc for one instruction of ours. {N} is their operand N.
struct Synonym {
  std::string_view mnemonic;
  std::size_t operands;
  std::string_view meaning;
};

constexpr Synonym kSynonyms[] = {{"unop", 0, "nop"},
                                 {"fnop", 0, "nop"},
                                 {"clr", 1, "mov 0,{0}"},
                                 {"negl", 2, "subl $31,{0},{1}"},
                                 {"negw", 2, "subw $31,{0},{1}"},
                                 {"not", 2, "ornot $31,{0},{1}"},
                                 {"bic", 3, "andnot {0},{1},{2}"},
                                 {"fmov", 2, "fcpys {0},{0},{1}"},
                                 {"fcvtsd", 2, "fcpys {0},{0},{1}"},
                                 {"vcpyf", 2, "vshff {0},{0},0,{1}"},
                                 {"vldw", 2, "vldd {0},{1}"},
                                 {"vstw", 2, "vstd {0},{1}"}};

std::string spelled_out(Statement& statement, const Synonym& synonym) {
  std::array<std::string_view, 3> operands;
  for (std::size_t index = 0; index < synonym.operands; ++index) {
    if (index > 0) statement.expect(',');
    operands[index] = statement.until(",");
  }
  statement.end();
  return fmt::format(fmt::runtime(synonym.meaning), operands[0], operands[1], operands[2]);
}

bool counts_events(const Instruction& in) {
  return in.op == Opcode::rcsr && in.imm >= 5 && in.imm <= 7;
}

}  // namespace

void UnitBuilder::add(const Instruction& instruction) {
  unit_.code.push_back(instruction);
  unit_.lines.push_back(here());
  unit_.sections[Unit::kCodeSection].size += kInstructionBytes;
}

std::string UnitBuilder::plain_operands(Statement& statement, const InstructionInfo& info,
                                        std::optional<Value>& symbolic) {
  std::string text;
  for (int index = 0; !statement.at_end() && !statement.at('!'); ++index) {
    if (index > 0) statement.expect(',');
    if (index == 2 && info.has('j')) {
      const Value hint = statement.value();
      if (!hint.symbol.empty()) unit_.symbols[hint.symbol].function = true;
      continue;
    }
    if (index > 0) text += ',';
    if (!statement.at_register()) {
      const Value value = statement.value();
      if (!value.symbol.empty() && symbolic) statement.refuse("an instruction can name only one symbol");
      if (!value.symbol.empty()) symbolic = value;
      if (info.has('t') && !symbolic) statement.refuse("a branch needs a register to test, and a label");
      text += value.symbol.empty() ? std::to_string(value.offset) : "0";
    }
    text += statement.until(",!");
  }
  return text;
}

void UnitBuilder::relocate(Statement& statement, Instruction& in, const std::optional<Value>& symbolic) {
  using enum Reference::Kind;
  const std::string name = statement.accept("!") ? statement.name("a relocation") : "";
  if (statement.accept("!")) statement.number();
  statement.end();
  const InstructionInfo& info = instruction_info(in.op);
  std::optional<Reference::Kind> kind;
  if (name == "literal" && in.op == Opcode::ldl) {
    kind = kLiteral;
  } else if (name == "tprelhi" && in.op == Opcode::ldih) {
    kind = kHigh;
  } else if (name == "tprello" && info.has('m')) {
    kind = kLow;
  } else if (!name.empty() && name != "gpdisp" && name != "samegp" && !name.starts_with("lituse")) {
    statement.refuse(
        fmt::format("the relocation {} is not supported on '{}'; there are ldl !literal, ldih !tprelhi, "
                    "!tprello and !gpdisp",
                    quoted_text("!" + name), info.mnemonic));
  } else if (info.has('t')) {
    kind = kBranch;
  }
  if (kind && !symbolic) statement.expected("a symbol among the operands");
  if (symbolic && !kind) {
    statement.refuse(fmt::format(
        "{} is not a number that is known here; an address needs !literal, or !tprelhi and !tprello",
        quoted_text(symbolic->symbol)));
  }
  if (kind && symbolic) unit_.references.push_back({*kind, static_cast<int>(unit_.code.size()), *symbolic});
}

void UnitBuilder::read_instruction(Statement& statement, const std::string& mnemonic,
                                   std::string_view comment) {
  const Synonym* synonym = std::ranges::find(kSynonyms, mnemonic, &Synonym::mnemonic);
  if (synonym != std::end(kSynonyms)) return read_statement(spelled_out(statement, *synonym), comment);
  const InstructionInfo& info = known_instruction(statement, mnemonic);
  if (section_ != Unit::kCodeSection) statement.refuse("an instruction must be in .text1");
  const std::string& file = unit_.files[here().file];
  std::optional<Value> symbolic;
  const std::string operands = plain_operands(statement, info, symbolic).append(comment);
  TraceScanner line(operands, file, here().line);
  std::string label;
  Instruction in = read_assembly_line(info, line, label);
  if (unit_.is_listing && line.accept_mark(kNoteMark)) read_trailing_note(in, line);
  relocate(statement, in, symbolic);

  if (counts_events(in)) {
    unit_.warnings.push_back(
        fmt::format("{}: event counters are not modelled, so control register {} reads as 0",
                    unit_.place(here()), in.imm));
    in = {.op = Opcode::mov, .d = in.d, .b = kImmediate};
  }
  if (in.op == Opcode::rcsr) validate({.source = file, .kernels = {{.code = {in}}}});
  const std::string misfit = emitter_.ranges().misfit(in);
  if (misfit.empty() || unit_.is_listing) return add(in);
  if (in.op != Opcode::mov && (in.op != Opcode::ldi || in.a != kZero)) statement.refuse(misfit);
  emitter_.constant(in.d, in.imm);
  for (const Instruction& part : emitter_.take()) add(part);
}

}  // namespace swsim::athread
