#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "models/trace/assembly_text.h"
#include "models/trace/instruction_text.h"
#include "models/trace/macros.h"
#include "models/trace/text.h"
#include "models/trace/validate.h"

namespace swsim {
namespace {

/// Bytes outside ASCII are escaped too, because reading tidies some of them.
std::string written_name(const std::string& name) {
  if (is_plain_name(name)) return name;
  std::string text = "\"";
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') text += '\\';
    text += code < 0x20 || code >= 0x7F ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
  }
  return text + '"';
}

template <class Named>
std::vector<std::string> distinct_names(const std::vector<Named>& items) {
  std::unordered_set<std::string> taken;
  std::unordered_map<std::string, int> repeats;
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) {
    std::string name = item.name;
    while (!taken.insert(name).second) name = fmt::format("{}.{}", item.name, ++repeats[item.name]);
    names.push_back(std::move(name));
  }
  return names;
}

/// Indices as numbers, anything else as its bytes.
void write_contents(const Array& array, const std::string& mark, std::string& text) {
  constexpr std::size_t kBytesInLine = 48;
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::vector<std::byte>& bytes = array.contents;
  const std::size_t step = array.index && bytes.size() % sizeof(std::int32_t) == 0 ? sizeof(std::int32_t) : 1;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    if (at % kBytesInLine == 0) text += "\n" + mark + (step == 1 ? "  data hex " : "  data i32");
    if (step == 1) {
      text += kDigits[std::to_integer<int>(bytes[at]) >> 4];
      text += kDigits[std::to_integer<int>(bytes[at]) & 15];
    } else {
      std::int32_t value = 0;
      std::memcpy(&value, &bytes[at], sizeof value);
      text += ' ' + std::to_string(value);
    }
  }
}

void write_array(const Array& array, const std::string& name, const std::string& mark, std::string& text) {
  text += fmt::format("{}array {} bytes={}", mark, written_name(name), array.bytes);
  if (array.home == Array::kInterleaved) text += " interleaved";
  if (array.home >= 0) text += fmt::format(" home={}", array.home);
  if (array.misalignment != 0) text += fmt::format(" misalignment={}", array.misalignment);
  if (array.index) text += " index";
  write_contents(array, mark, text);
  text += '\n';
}

/// A listing's labels stand at the margin, and are unique in the file.
void write_code(const std::vector<Instruction>& code, const std::string& label_stem, bool listing,
                std::string& text) {
  std::map<std::int64_t, std::string> labels;
  for (const Instruction& instruction : code) {
    if (is_branch(instruction.op)) labels[instruction.imm];
  }
  int number = 0;
  for (auto& label : labels) label.second = label_stem + std::to_string(++number);
  std::size_t depth = 1;
  for (std::size_t at = 0; at <= code.size(); ++at) {
    const auto label = labels.find(static_cast<std::int64_t>(at));
    if (label != labels.end())
      text.append(listing ? 0 : 2 * depth - 1, ' ').append(label->second).append(":\n");
    if (at == code.size()) break;
    const Instruction& instruction = code[at];
    const Opcode op = instruction.op;
    if (op == Opcode::kNext || op == Opcode::kEndNote) --depth;
    text += !listing ? std::string(2 * depth, ' ') : is_real(op) ? "\t" : "";
    const std::string target = is_branch(op) ? labels[instruction.imm] : "";
    text += is_macro(op) ? write_instruction(instruction, target) : write_assembly_line(instruction, target);
    text += '\n';
    if (op == Opcode::kLoop || op == Opcode::kLoopNote) ++depth;
  }
}

std::string kernel_statement(const Kernel& kernel, const std::string& name) {
  const bool has_parameters = kernel.parameters != Kernel::kNoParameters;
  return fmt::format("kernel {} ldm={}{}{}{}{}\n", written_name(name), kernel.ldm_bytes,
                     has_parameters ? fmt::format(" parameters={}", kernel.parameters) : "",
                     kernel.lanes > 0 ? fmt::format(" lanes={}", kernel.lanes) : "",
                     kernel.on_mpe ? " mpe" : "", kernel.computes_indices ? " indices" : "");
}

void write_launch(const Launch& launch, const std::string& kernel, const std::vector<std::string>& arrays,
                  std::string& text) {
  text += fmt::format("launch {}(", written_name(kernel));
  for (const Argument& argument : launch.arguments) {
    if (&argument != launch.arguments.data()) text += ", ";
    text += written_name(arrays[argument.array]);
    if (argument.offset != 0)
      text += fmt::format(" {} {}", argument.offset < 0 ? '-' : '+', std::abs(argument.offset));
  }
  text += ')';
  if (launch.groups != 0) text += fmt::format(" groups={}", launch.groups);
  if (launch.warm) text += " warm";
  if (launch.name != kernel) text += " name=" + written_name(launch.name);
  text += '\n';
}

bool fits_format_1(const Program& program) {
  const auto only_macros = [](const Kernel& kernel) {
    return kernel.parameters == Kernel::kNoParameters && kernel.lanes == 0 &&
           std::ranges::all_of(kernel.code, is_macro, &Instruction::op);
  };
  return std::ranges::all_of(program.kernels, only_macros) &&
         std::ranges::none_of(program.launches, &Launch::warm);
}

/// With a chip to expand the macros for, it is a listing: every statement is then a comment to other
/// assemblers.
std::string write_program(const Program& program, const Config* chip) {
  validate(program);
  const std::string mark = chip != nullptr ? fmt::format("{} ", kNoteMark) : "";
  const std::vector<std::string> arrays = distinct_names(program.arrays);
  const std::vector<std::string> kernels = distinct_names(program.kernels);
  std::string text = fmt::format("{}trace format={} launches={}\n\n", mark,
                                 chip == nullptr && fits_format_1(program) ? 1 : 2, program.launches.size());
  for (std::size_t index = 0; index < arrays.size(); ++index)
    write_array(program.arrays[index], arrays[index], mark, text);
  if (chip != nullptr) text += "\n.section .text1, \"ax\", \"progbits\"\n";
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const Kernel& kernel = program.kernels[index];
    text += '\n' + mark + kernel_statement(kernel, kernels[index]);
    if (chip != nullptr) {
      text += fmt::format(".globl kernel{0}\nkernel{0}:\n", index);
      write_code(expand_macros(*chip, program, kernel).code, fmt::format(".L{}_", index), true, text);
    } else {
      write_code(kernel.code, "L", false, text);
    }
    text += mark + "end\n";
  }
  text += '\n';
  for (const Launch& launch : program.launches) {
    text += mark;
    write_launch(launch, kernels[launch.kernel], arrays, text);
  }
  return text;
}

}  // namespace

std::string write_trace(const Program& program) {
  return write_program(program, nullptr);
}

std::string write_assembly(const Program& program, const Config& config) {
  return write_program(program, &config);
}

}  // namespace swsim
