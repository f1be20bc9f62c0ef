#include <fmt/core.h>

#include <cstring>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "models/trace/assembler.h"
#include "models/trace/instruction_text.h"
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
void write_contents(const Array& array, std::string& text) {
  constexpr std::size_t kBytesInLine = 48;
  constexpr std::string_view kDigits = "0123456789abcdef";
  const std::vector<std::byte>& bytes = array.contents;
  const std::size_t step = array.index && bytes.size() % sizeof(std::int32_t) == 0 ? sizeof(std::int32_t) : 1;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    if (at % kBytesInLine == 0) text += step == 1 ? "\n  data hex " : "\n  data i32";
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

void write_array(const Array& array, const std::string& name, std::string& text) {
  text += fmt::format("array {} bytes={}", written_name(name), array.bytes);
  if (array.home == Array::kInterleaved) text += " interleaved";
  if (array.home >= 0) text += fmt::format(" home={}", array.home);
  if (array.misalignment != 0) text += fmt::format(" misalignment={}", array.misalignment);
  if (array.index) text += " index";
  write_contents(array, text);
  text += '\n';
}

void write_kernel(const Kernel& kernel, const std::string& name, std::string& text) {
  text += fmt::format("\nkernel {} ldm={}{}{}\n", written_name(name), kernel.ldm_bytes,
                      kernel.on_mpe ? " mpe" : "", kernel.computes_indices ? " indices" : "");
  std::map<std::int64_t, std::string> labels;
  for (const Instruction& instruction : kernel.code) {
    if (is_branch(instruction.op)) labels[instruction.imm];
  }
  int number = 0;
  for (auto& label : labels) label.second = fmt::format("L{}", ++number);

  std::size_t depth = 1;
  for (std::size_t at = 0; at <= kernel.code.size(); ++at) {
    const auto label = labels.find(static_cast<std::int64_t>(at));
    if (label != labels.end()) text.append(2 * depth - 1, ' ').append(label->second).append(":\n");
    if (at == kernel.code.size()) break;
    const Instruction& instruction = kernel.code[at];
    if (instruction.op == Opcode::kNext) --depth;
    text.append(2 * depth, ' ');
    text += write_instruction(instruction, is_branch(instruction.op) ? labels[instruction.imm] : "");
    text += '\n';
    if (instruction.op == Opcode::kLoop) ++depth;
  }
  text += "end\n";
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
  if (launch.name != kernel) text += " name=" + written_name(launch.name);
  text += '\n';
}

}  // namespace

std::string write_trace(const Program& program) {
  validate(program);
  const std::vector<std::string> arrays = distinct_names(program.arrays);
  const std::vector<std::string> kernels = distinct_names(program.kernels);
  std::string text = fmt::format("trace format=1 launches={}\n\n", program.launches.size());
  for (std::size_t index = 0; index < arrays.size(); ++index)
    write_array(program.arrays[index], arrays[index], text);
  for (std::size_t index = 0; index < kernels.size(); ++index)
    write_kernel(program.kernels[index], kernels[index], text);
  text += '\n';
  for (const Launch& launch : program.launches) write_launch(launch, kernels[launch.kernel], arrays, text);
  return text;
}

}  // namespace swsim
