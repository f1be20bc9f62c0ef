#include "models/trace/instruction_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/base/text.h"
#include "models/isa/instruction_set.h"
#include "models/trace/opcodes.h"

namespace swsim {
namespace {

/// The register field behind an operand letter.
template <class AnyInstruction>
auto& register_of(AnyInstruction& in, char operand) {
  // clang-format off
  switch (operand) {
    case 'd': return in.d;
    case 'a': case 'm': return in.a;
    case 'b': case 'B': return in.b;
    case 's': return in.dma.size;
    case 'k': return in.dma.block;
    case 'g': return in.dma.gap;
    case 'w': return in.dma.rows;
    default: return in.c;
  }
  // clang-format on
}

bool is_optional(char operand) {
  return operand == 'k' || operand == 'g';
}

std::string write_operand(const Instruction& in, char operand, const std::string& label) {
  const Reg reg = register_of(in, operand);
  if (operand == 't') return label;
  if (operand == 'i' || (operand == 'B' && reg == kImmediate)) {
    // Large values are the bits of floating constants.
    const bool bits = in.imm > (std::int64_t{1} << 48) || in.imm < -(std::int64_t{1} << 48);
    return bits ? fmt::format("{:#x}", static_cast<std::uint64_t>(in.imm)) : std::to_string(in.imm);
  }
  if (operand != 'm' && operand != 'r') return fmt::format("r{}", reg);
  if (reg == kZero) return fmt::format("[{}]", in.imm);
  if (in.imm == 0) return fmt::format("[r{}]", reg);
  return fmt::format("[r{} {} {}]", reg, in.imm < 0 ? '-' : '+',
                     std::to_string(in.imm).substr(in.imm < 0 ? 1 : 0));
}

void read_operand(Instruction& in, char operand, TraceScanner& line, std::string& label) {
  Reg& reg = register_of(in, operand);
  if (operand == 't') {
    label = line.word("a label");
  } else if (operand == 'i') {
    in.imm = line.integer("an integer");
  } else if (operand == 'B' && !line.at_register()) {
    reg = kImmediate;
    in.imm = line.integer("a register or an integer");
  } else if (operand == 'm' || operand == 'r') {
    line.expect('[');
    const bool based = line.at_register();
    if (based) reg = line.reg();
    in.imm = based ? line.offset() : line.integer("a register or an address");
    line.expect(']');
  } else {
    reg = line.reg();
  }
}

void read_request_operands(Instruction& in, std::string_view operands, TraceScanner& line) {
  std::string seen;
  std::string no_label;
  do {
    const std::string key = line.keyword("an operand's name");
    const auto* operand = std::find_if(operands.begin(), operands.end(),
                                       [&](char letter) { return request_operand_name(letter) == key; });
    if (operand == operands.end()) {
      std::vector<std::string> known;
      for (const char letter : operands) known.emplace_back(request_operand_name(letter));
      line.refuse(unknown_word("operand", key, known));
    }
    if (seen.find(*operand) != std::string::npos) line.refuse(quoted_text(key) + " is given twice");
    seen += *operand;
    line.expect('=');
    read_operand(in, *operand, line, no_label);
    line.accept(',');
  } while (!line.at_end());
  for (const char operand : operands) {
    if (is_optional(operand) || seen.find(operand) != std::string::npos) continue;
    line.refuse(fmt::format("the request needs '{}='", request_operand_name(operand)));
  }
}

const OpcodeInfo& find_opcode(std::string_view name, const TraceScanner& line) {
  if (const OpcodeInfo* info = find_macro(name)) return *info;
  std::vector<std::string> known{"end"};
  if (!line.holds_assembly()) {
    for (const OpcodeInfo& info : opcodes()) known.emplace_back(info.name);
  } else {
    for (const InstructionInfo& info : instruction_set()) known.emplace_back(info.mnemonic);
  }
  line.refuse(unknown_word("instruction", name, known));
}

void read_suffix(Instruction& in, const OpcodeInfo& info, std::string_view suffix, const TraceScanner& line) {
  if (info.suffix == Suffix::kBus) {
    if (suffix != ".row" && suffix != ".column")
      line.refuse(fmt::format("'{}' needs .row or .column", info.name));
    in.bus = suffix == ".row" ? Bus::kRow : Bus::kColumn;
  } else if (suffix.empty()) {
    in.type = info.suffix == Suffix::kInteger ? Element::kI64 : Element::kF64;
  } else if (info.suffix == Suffix::kNone) {
    line.refuse(fmt::format("'{}' takes no suffix", info.name));
  } else {
    const auto* name = std::find(kElementNames.begin(), kElementNames.end(), suffix.substr(1));
    if (name == kElementNames.end())
      line.refuse(quoted_text(suffix) + " is none of .f64, .f32, .i64 and .i32");
    in.type = static_cast<Element>(name - kElementNames.begin());
  }
}

}  // namespace

std::string write_instruction(const Instruction& instruction, const std::string& label) {
  const Instruction in = normalised(instruction);
  const OpcodeInfo& info = info_of(in.op);
  std::string text(info.name);
  if (info.suffix != Suffix::kNone) {
    text += '.';
    text += info.suffix == Suffix::kBus ? kBusNames[static_cast<int>(in.bus)]
                                        : kElementNames[static_cast<int>(in.type)];
  }
  const char* separator = " ";
  for (const char operand : info.operands) {
    if (is_optional(operand) && register_of(in, operand) == kZero) continue;
    text += separator;
    separator = ", ";
    if (is_request(in.op)) text += fmt::format("{}=", request_operand_name(operand));
    text += write_operand(in, operand, label);
  }
  return in.steady ? text + " steady" : text;
}

Instruction read_instruction(const std::string& mnemonic, TraceScanner& line, std::string& label) {
  const std::string_view name = std::string_view(mnemonic).substr(0, mnemonic.find('.'));
  const OpcodeInfo& info = find_opcode(name, line);
  Instruction in{.op = info.op, .line = line.line()};
  read_suffix(in, info, std::string_view(mnemonic).substr(name.size()), line);
  if (is_request(in.op)) {
    read_request_operands(in, info.operands, line);
    return in;
  }
  for (std::size_t index = 0; index < info.operands.size(); ++index) {
    if (index > 0) line.expect(',');
    read_operand(in, info.operands[index], line, label);
  }
  in.steady = in.op == Opcode::kLoop && line.flag("steady");
  line.end();
  return in;
}

}  // namespace swsim
