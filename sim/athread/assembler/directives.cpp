// Sections, data and the other directives.
#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "models/base/text.h"
#include "sim/athread/assembler/unit_builder.h"

namespace swsim::athread {
namespace {

constexpr Bytes kLargestSection = Bytes{1} << 36;
constexpr Bytes kLargestAlignment = 4096;
/// A few lines must not be able to ask for gigabytes.
constexpr Bytes kMostFilled = Bytes{1} << 24;
constexpr Bytes kLargestCode = Bytes{1} << 22;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool starts_with_one_of(std::string_view word, std::initializer_list<std::string_view> beginnings) {
  return std::ranges::any_of(beginnings, [&](auto beginning) { return word.starts_with(beginning); });
}

/// Nothing for a section that only tools read.
std::optional<Home> home_of(std::string_view name) {
  if (starts_with_one_of(name, {".debug", ".eh_frame", ".note", ".comment"})) return std::nullopt;
  if (name.starts_with(".text")) return Home::kCode;
  if (starts_with_one_of(name, {".tdata_local", ".tbss_local", ".ldm"})) return Home::kLdm;
  return starts_with_one_of(name, {".tdata", ".tbss"}) ? Home::kPrivate : Home::kMemory;
}

int integer_bytes(std::string_view directive) {
  if (directive == ".byte") return 1;
  if (is_one_of(directive, {".short", ".word", ".hword", ".2byte"})) return 2;
  if (is_one_of(directive, {".long", ".int", ".4byte"})) return 4;
  return is_one_of(directive, {".quad", ".8byte"}) ? 8 : 0;
}

Bytes read_byte_alignment(Statement& statement) {
  const Bytes alignment = statement.number("an alignment", 1, kLargestAlignment);
  if (!std::has_single_bit<std::uint64_t>(alignment)) statement.refuse("an alignment must be a power of two");
  return alignment;
}

}  // namespace

void UnitBuilder::read_directive(Statement& statement, const std::string& name) {
  if (name == ".section")
    return enter_section(statement,
                         std::string(statement.at('"') ? statement.string() : trim(statement.until(","))));
  if (is_one_of(name, {".text", ".text1", ".data", ".rodata", ".rdata", ".sdata", ".bss", ".sbss"}))
    return enter_section(statement, name);
  if (name == ".previous") return std::swap(section_, previous_section_);
  if (name == ".file" && origin_ == Origin::kCompiled && !statement.at('"')) {
    const std::int64_t number = statement.number();
    numbered_files_[number] = file_number(statement.string());
  } else if (name == ".loc" && origin_ == Origin::kCompiled) {
    const auto file = numbered_files_.find(statement.number());
    if (file == numbered_files_.end()) statement.refuse("no .file has that number");
    if (const auto line = statement.number("a line", 0, INT32_MAX))
      located_ = {file->second, static_cast<int>(line)};
  } else if (is_one_of(name,
                       {".file", ".loc", ".arch", ".end", ".frame", ".mask", ".fmask", ".prologue", ".size",
                        ".ident", ".hidden", ".protected", ".internal", ".usepv", ".eflag", ".gpvalue"}) ||
             name.starts_with(".cfi_") || read_symbol_directive(statement, name) ||
             section_ == kIgnoredSection) {
    return;
  } else if (!read_data_directive(statement, name)) {
    const bool programmed = starts_with_one_of(name, {".macro", ".rept", ".irp", ".if", ".include"});
    statement.refuse(fmt::format("the directive {} is not supported{}", quoted_text(name),
                                 programmed ? "; a .S file can use the C preprocessor instead" : ""));
  }
}

void UnitBuilder::enter_section(Statement& statement, const std::string& name) {
  if (name.empty()) statement.expected("a section's name");
  previous_section_ = section_;
  const std::optional<Home> home = home_of(name);
  section_ = !home ? kIgnoredSection : Unit::kCodeSection;
  if (!home) return;
  if (home != Home::kCode) {
    section_ =
        static_cast<int>(std::ranges::find(unit_.sections, name, &Section::name) - unit_.sections.begin());
    if (section_ == std::ssize(unit_.sections)) unit_.sections.push_back({.name = name, .home = *home});
  }
  // Its name stands for this file's part of it.
  unit_.symbols.try_emplace(name).first->second.section = section_;
}

bool UnitBuilder::read_symbol_directive(Statement& statement, const std::string& name) {
  if (is_one_of(name, {".globl", ".global", ".weak", ".extern", ".local"})) {
    do {
      const std::string word = statement.name("a name");
      Symbol& symbol = unit_.symbols[word];
      if (name == ".local") declared_local_.insert(word);
      symbol.global = symbol.global || (name != ".local" && name != ".extern");
      symbol.weak = symbol.weak || name == ".weak";
    } while (statement.accept(","));
    statement.end();
  } else if (name == ".ent" || name == ".type") {
    Symbol& symbol = unit_.symbols[statement.name("a name")];
    symbol.function = name == ".ent" || statement.until("").find("function") != std::string_view::npos;
  } else if (name == ".comm" || name == ".lcomm") {
    reserve(statement, name == ".lcomm");
  } else if (name == ".set" || name == ".equ") {
    // Without a value it is an option of the assembler, such as `noreorder`.
    const std::string word = statement.name("a name");
    if (statement.accept(",")) define_constant(statement, word);
  } else {
    return false;
  }
  return true;
}

void UnitBuilder::define_constant(Statement& statement, const std::string& name) {
  if (unit_.symbols[name].section != Symbol::kUndefined)
    statement.refuse(quoted_text(name) + " is defined twice");
  const Value value = statement.value();
  statement.end();
  constants_[name] = value;
}

void UnitBuilder::reserve(Statement& statement, bool local) {
  constexpr Bytes kVector = 32;
  const std::string name = statement.name("a name");
  statement.expect(',');
  const Bytes size = statement.number("a size", 0, kLargestSection);
  const Bytes alignment = statement.accept(",") ? read_byte_alignment(statement)
                          : size >= kVector     ? kVector
                                                : 8;
  statement.end();
  if (local || declared_local_.contains(name)) {
    const std::pair sections(section_, previous_section_);
    enter_section(statement, ".bss");
    align(statement, alignment);
    define_label(statement, name);
    skip(statement, size);
    std::tie(section_, previous_section_) = sections;
    return;
  }
  Symbol& symbol = unit_.symbols[name];
  if (symbol.section >= 0) statement.refuse(quoted_text(name) + " is defined twice");
  symbol = {.section = Symbol::kCommon,
            .size = std::max(size, symbol.size),
            .alignment = alignment,
            .global = true};
}

bool UnitBuilder::read_data_directive(Statement& statement, const std::string& name) {
  const auto fill = [&] {
    return static_cast<char>(statement.accept(",") ? statement.number("a byte", -128, 255) : 0);
  };
  if (name == ".align" || name == ".p2align") {
    align(statement, Bytes{1} << statement.number("an alignment's power of two", 0,
                                                  std::countr_zero<std::uint64_t>(kLargestAlignment)));
  } else if (name == ".balign") {
    align(statement, read_byte_alignment(statement));
  } else if (name == ".org") {
    const Bytes offset = statement.number("the offset of .org", section().size, kLargestSection);
    skip(statement, offset - section().size, fill());
  } else if (is_one_of(name, {".skip", ".space", ".zero"})) {
    const Bytes bytes = statement.number("a size", 0, kLargestSection);
    skip(statement, bytes, fill());
  } else if (is_one_of(name, {".ascii", ".asciz", ".string"})) {
    do {
      put_bytes(statement, statement.string() + std::string(name == ".ascii" ? 0 : 1, '\0'));
    } while (statement.accept(","));
  } else if (is_one_of(name, {".float", ".single", ".s_floating", ".double", ".t_floating"})) {
    put_reals(statement, name != ".double" && name != ".t_floating");
  } else if (const int bytes = integer_bytes(name)) {
    put_integers(statement, bytes);
  } else {
    return false;
  }
  statement.end();
  return true;
}

void UnitBuilder::align(Statement& statement, Bytes alignment) {
  section().alignment = std::max(section().alignment, alignment);
  const Bytes padding = round_up(section().size, alignment) - section().size;
  if (section_ != Unit::kCodeSection) return skip(statement, padding);
  if (section().size > kLargestCode) statement.refuse("there is more than 4 MiB of code");
  for (Bytes done = 0; done < padding; done += kInstructionBytes) add({.op = Opcode::nop});
}

void UnitBuilder::skip(Statement& statement, Bytes bytes, char fill) {
  if (bytes == 0) return;
  if (section_ == Unit::kCodeSection)
    statement.refuse(
        "code cannot hold data, nor an instruction as a number: the chip's encodings are not published");
  if (bytes > kLargestSection - section().size) statement.refuse("the section is larger than 64 GiB");
  if (fill == 0) {
    section().size += bytes;
    return;
  }
  filled_ += bytes;
  if (filled_ > kMostFilled) statement.refuse("more than 16 MiB are filled with a byte other than 0");
  put_bytes(statement, std::string(bytes, fill));
}

void UnitBuilder::put_bytes(Statement& statement, std::string_view bytes) {
  const Bytes at = section().size;
  skip(statement, std::ssize(bytes));
  if (bytes.empty()) return;
  auto& contents = section().contents;
  const bool follows =
      !contents.empty() && contents.rbegin()->first + std::ssize(contents.rbegin()->second) == at;
  (follows ? contents.rbegin()->second : contents[at]) += bytes;
}

void UnitBuilder::put_integers(Statement& statement, int bytes) {
  do {
    const std::int64_t half = bytes == 8 ? 0 : std::int64_t{1} << (8 * bytes - 1);
    const Value value =
        bytes == 8 ? statement.value() : Value{.offset = statement.number("the value", -half, 2 * half - 1)};
    if (value.symbol.empty()) {
      put_bytes(statement, {reinterpret_cast<const char*>(&value.offset), static_cast<std::size_t>(bytes)});
    } else {
      skip(statement, bytes);
      section().pointers[section().size - bytes] = value;
    }
  } while (statement.accept(","));
}

void UnitBuilder::put_reals(Statement& statement, bool single) {
  do {
    const std::string_view text = trim(statement.until(","));
    const std::optional<double> value = parse_real(text);
    if (!value) statement.refuse(quoted_text(text) + " is no number");
    const auto put = [&](auto real) {
      put_bytes(statement, {reinterpret_cast<const char*>(&real), sizeof real});
    };
    single ? put(static_cast<float>(*value)) : put(*value);
  } while (statement.accept(","));
}

}  // namespace swsim::athread
