#include "models/trace/assembly_text.h"

#include <fmt/core.h>

#include <utility>

#include "models/base/text.h"
#include "models/trace/opcodes.h"

namespace swsim {
namespace {

constexpr Reg kReturnAddress = assembly_register(26);

std::string register_name(Reg reg) {
  if (reg >= kRegisters) return fmt::format("$h{}", reg - kRegisters);
  return fmt::format("${}", (reg + kRegisters - 1) % kRegisters);
}

std::string register_or_literal(Reg reg, std::int64_t literal) {
  return reg == kImmediate ? std::to_string(literal) : register_name(reg);
}

Reg read_register(TraceScanner& line) {
  if (!line.accept('$')) line.expected("a register");
  const std::string name = line.keyword("a register's number");
  if (name == "sp") return assembly_register(30);
  if (name == "gp") return assembly_register(29);
  const bool hidden = name.starts_with('h');
  const auto number = parse_integer(std::string_view(name).substr(hidden ? 1 : 0));
  if (!number || *number < 0 || *number >= (hidden ? kAllRegisters - kRegisters : kRegisters))
    line.refuse(fmt::format("there is no register {}: they are $0 to $31", quoted_text("$" + name)));
  return hidden ? static_cast<Reg>(kRegisters + *number) : assembly_register(static_cast<int>(*number));
}

/// A number, or a sum of numbers.
std::int64_t read_sum(TraceScanner& line, std::string_view what) {
  std::int64_t sum = line.assembly_integer(what);
  while (line.at('+') || line.at('-')) {
    line.accept('+');
    if (__builtin_add_overflow(sum, line.assembly_integer("an offset"), &sum))
      line.refuse("the sum does not fit in 64 bits");
  }
  return sum;
}

void read_register_or_literal(TraceScanner& line, Reg& reg, std::int64_t& literal) {
  reg = line.at('$') ? read_register(line) : kImmediate;
  if (reg == kImmediate) literal = read_sum(line, "a register or a number");
}

Reg read_bracketed_register(TraceScanner& line) {
  line.expect('(');
  const Reg reg = read_register(line);
  line.expect(')');
  return reg;
}

std::string write_assembly_operand(const Instruction& in, char operand, const std::string& label) {
  // clang-format off
  switch (operand) {
    case 'd': return register_name(in.d);
    case 'a': return register_name(in.a);
    case 'b': case 'B': case 'W': return register_or_literal(in.b, in.imm);
    case 'c': case 'C': return register_or_literal(in.c, in.imm);
    case 'i': return std::to_string(in.imm);
    case 'm': return fmt::format("{}({})", in.imm, register_name(in.a));
    case 'j': return fmt::format("({})", register_name(in.a));
    default: return label;
  }
  // clang-format on
}

void read_assembly_operand(Instruction& in, char operand, TraceScanner& line, std::string& label) {
  if (operand == 'd') in.d = read_register(line);
  if (operand == 'a') in.a = read_register(line);
  if (operand == 'b') in.b = read_register(line);
  if (operand == 'c') in.c = read_register(line);
  if (operand == 'B' || operand == 'W') read_register_or_literal(line, in.b, in.imm);
  if (operand == 'C') read_register_or_literal(line, in.c, in.imm);
  if (operand == 'i' || (operand == 'm' && !line.at('('))) in.imm = read_sum(line, "a number");
  if (operand == 'j' || (operand == 'm' && line.at('('))) in.a = read_bracketed_register(line);
  if (operand == 't') label = line.word("a label");
  // The hint for the return stack, which a CPE lacks.
  if (operand == 'j' && line.accept(',')) line.word("a hint");
}

std::string write_note(const Instruction& in) {
  if (in.op == Opcode::kEndNote) return fmt::format("{} next", kNoteMark);
  if (in.a == kZero) return fmt::format("{} region", kNoteMark);
  return fmt::format("{} loop {}, {}, {}{}", kNoteMark, register_name(in.a),
                     register_or_literal(in.b, in.imm), in.step, in.steady ? " steady" : "");
}

}  // namespace

std::string write_assembly_line(const Instruction& instruction, const std::string& label) {
  const Instruction in = normalised(instruction);
  if (!is_real(in.op)) return write_note(in);
  const InstructionInfo& info = instruction_info(in.op);
  std::string text(info.mnemonic);
  char separator = ' ';
  for (const char operand : info.operands) {
    text += std::exchange(separator, ',');
    text += write_assembly_operand(in, operand, label);
  }
  if (in.op == Opcode::ret) text += ",1";
  if (in.space == Space::kMemory) text += fmt::format(" {} memory", kNoteMark);
  if (in.space == Space::kLdm) text += fmt::format(" {} ldm", kNoteMark);
  if (in.format1) text += fmt::format(" {} format1", kNoteMark);
  if (in.format1 && in.op == Opcode::dma) {
    for (const Reg reg : {in.dma.size, in.dma.block, in.dma.gap, in.dma.rows})
      text += ' ' + register_name(reg);
  }
  return text;
}

Instruction read_assembly_line(const InstructionInfo& info, TraceScanner& line, std::string& label) {
  Instruction in{.op = info.op, .line = line.line()};
  std::string_view operands = info.operands;
  if (in.op == Opcode::br && !line.at('$')) operands = "t";
  if (in.op == Opcode::ret && line.at_end()) {
    in.a = kReturnAddress;
    operands = "";
  }
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (index > 0) line.expect(',');
    read_assembly_operand(in, operands[index], line, label);
  }
  line.end();
  return in;
}

Instruction read_note(const std::string& word, TraceScanner& line) {
  if (word != "loop" && word != "region" && word != "next")
    line.refuse(unknown_word("note", word, {"loop", "region", "next", "end"}));
  Instruction in{.op = word == "next" ? Opcode::kEndNote : Opcode::kLoopNote, .line = line.line()};
  if (word == "region") in.b = kImmediate;
  if (word == "loop") {
    in.a = read_register(line);
    if (in.a == kZero) line.refuse("$31 cannot count a loop");
    line.expect(',');
    read_register_or_literal(line, in.b, in.imm);
    line.expect(',');
    const std::int64_t step = line.assembly_integer("the counter's step");
    if (step < INT32_MIN || step > INT32_MAX) line.refuse("a loop's step has at most 32 bits");
    in.step = static_cast<std::int32_t>(step);
    in.steady = line.flag("steady");
  }
  line.end();
  return in;
}

void read_trailing_note(Instruction& in, TraceScanner& line) {
  const std::string word = line.keyword("a note");
  const InstructionInfo& info = instruction_info(in.op);
  if (info.accesses() && (word == "memory" || word == "ldm")) {
    in.space = word == "memory" ? Space::kMemory : Space::kLdm;
  } else if ((info.role == Role::kDma || info.role == Role::kPut) && word == "format1") {
    in.format1 = true;
    if (info.role == Role::kDma) {
      for (Reg* reg : {&in.dma.size, &in.dma.block, &in.dma.gap, &in.dma.rows}) *reg = read_register(line);
    }
  } else {
    line.refuse(fmt::format("'{}' takes no note {}", info.mnemonic, quoted_text(word)));
  }
  line.end();
}

}  // namespace swsim
