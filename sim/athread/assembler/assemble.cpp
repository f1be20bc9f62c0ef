// Lines, labels and symbols.
#include <fmt/core.h>

#include <algorithm>

#include "models/base/error.h"
#include "models/base/text.h"
#include "models/trace/assembly_text.h"
#include "sim/athread/assembler/unit_builder.h"

namespace swsim::athread {
namespace {

/// No name in a file can equal it.
std::string local_label(std::string_view number, int instance) {
  return fmt::format(".L{} {}", number, instance);
}

/// The fields of an instruction are those of the SW26010, whatever chip the program runs on.
const Config& stock_chip() {
  static const Config config = load_config();
  return config;
}

}  // namespace

UnitBuilder::UnitBuilder(const std::string& source, Origin origin) : origin_(origin), emitter_(stock_chip()) {
  unit_.files = {source};
  unit_.sections = {{.name = ".text1", .home = Home::kCode, .alignment = kInstructionBytes}};
  names_.value = [this](const std::string& name) { return value_of(name); };
  names_.distance = [this](const std::string& from, const std::string& to) -> std::optional<std::int64_t> {
    const Symbol& first = unit_.symbols[from];
    const Symbol& second = unit_.symbols[to];
    if (first.section < 0 || first.section != second.section) return std::nullopt;
    return second.offset - first.offset;
  };
}

void UnitBuilder::read(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    ++written_.line;
    if (in_comment_ || !read_line_marker(line)) read_line(line);
  }
  if (in_comment_) throw InputError(unit_.place(here()), "a comment that began with /* does not end");
}

int UnitBuilder::file_number(const std::string& name) {
  const auto number = static_cast<int>(std::ranges::find(unit_.files, name) - unit_.files.begin());
  if (number == std::ssize(unit_.files)) unit_.files.push_back(name);
  return number;
}

/// As the preprocessor writes it: # 12 "tile.S"
bool UnitBuilder::read_line_marker(std::string_view line) {
  const std::size_t quote = line.find(" \"");
  if (!line.starts_with("# ") || quote == std::string_view::npos || quote < 3 || line[2] == ' ') return false;
  const auto number = parse_integer(line.substr(2, quote - 2));
  if (!number || *number < 0 || *number > INT32_MAX / 2 || line.rfind('"') == quote + 1) return false;
  written_ = {file_number(Statement(line.substr(quote), unit_.place(here()), names_).string()),
              static_cast<int>(*number) - 1};
  return true;
}

void UnitBuilder::read_line(std::string_view line) {
  const SplitLine split = split_line(line, in_comment_);
  for (const std::string& statement : split.statements)
    read_statement(statement, &statement == &split.statements.back() ? split.comment : "");
  if (!trim(line).starts_with(kNoteMark)) return;
  const std::string_view note = trim(trim(line).substr(kNoteMark.size()));
  unit_.is_listing = unit_.is_listing || note.starts_with("trace ");
  // A listing's kernel ends without a return.
  if (unit_.is_listing && note == "end") read_statement("ret $31,($31),1", "");
}

void UnitBuilder::read_statement(std::string_view text, std::string_view comment) {
  if (trim(text).empty()) return;
  Statement statement(text, unit_.place(here()), names_);
  while (!statement.at_end()) {
    const std::string name = statement.name("an instruction, a directive or a label");
    if (statement.accept(":")) {
      define_label(statement, name);
    } else if (statement.accept("=")) {
      return define_constant(statement, name);
    } else if (name.starts_with('.')) {
      return read_directive(statement, lower_case(name));
    } else {
      return read_instruction(statement, lower_case(name), comment);
    }
  }
}

void UnitBuilder::define_label(Statement& statement, const std::string& name) {
  if (section_ == kIgnoredSection) return;
  const bool numbered = name.find_first_not_of("0123456789") == std::string::npos;
  Symbol& symbol = unit_.symbols[numbered ? local_label(name, ++local_labels_[name]) : name];
  if (symbol.section != Symbol::kUndefined || constants_.contains(name))
    statement.refuse(quoted_text(name) + " is defined twice");
  symbol.section = section_;
  symbol.offset = section().size;
}

Value UnitBuilder::value_of(const std::string& name) {
  if (const auto constant = constants_.find(name); constant != constants_.end()) return constant->second;
  std::string symbol = name;
  if (name == "." && section_ != kIgnoredSection) {
    symbol = local_label(name, ++local_labels_[name]);
    unit_.symbols[symbol] = {.section = section_, .offset = section().size};
  } else if (name[0] >= '0' && name[0] <= '9') {
    const std::string number = name.substr(0, name.size() - 1);
    symbol = local_label(number, local_labels_[number] + (name.back() == 'f' ? 1 : 0));
  }
  first_use_.emplace(symbol, here());
  return {symbol};
}

/// For a name that was used before it was made another's alias.
void UnitBuilder::resolve(Value& value) const {
  const auto constant = constants_.find(value.symbol);
  if (constant == constants_.end() || constant->second.symbol.empty()) return;
  value = {constant->second.symbol,
           static_cast<std::int64_t>(static_cast<std::uint64_t>(value.offset) + constant->second.offset)};
}

Unit UnitBuilder::finish() && {
  for (const auto& [name, value] : constants_) {
    if (value.symbol.empty() || unit_.symbols[value.symbol].section < 0) continue;
    const Symbol& target = unit_.symbols[value.symbol];
    if (value.offset < -target.offset || value.offset > unit_.sections[target.section].size - target.offset)
      continue;
    unit_.symbols[name].section = target.section;
    unit_.symbols[name].offset = target.offset + value.offset;
  }
  const auto check = [&](Value& value, bool must_be_here) {
    resolve(value);
    const std::string& name = value.symbol;
    if (unit_.symbols[name].section != Symbol::kUndefined) return;
    if (!must_be_here && !name.starts_with('.') && !constants_.contains(name)) return;
    const std::size_t space = name.find(' ');
    throw InputError(
        unit_.place(first_use_[name]),
        "there is no label " + quoted_text(space == std::string::npos ? name : name.substr(2, space - 2)));
  };
  for (Reference& reference : unit_.references) {
    const Instruction& instruction = unit_.code[reference.instruction];
    const bool branches = reference.kind == Reference::Kind::kBranch;
    check(reference.target, branches && instruction_info(instruction.op).role == Role::kBranch);
    Symbol& symbol = unit_.symbols[reference.target.symbol];
    if (branches && symbol.section != Symbol::kUndefined && symbol.section != Unit::kCodeSection) {
      throw InputError(unit_.place(unit_.lines[reference.instruction]),
                       quoted_text(reference.target.symbol) + " is data, so no branch can go there");
    }
    const bool calls =
        instruction.op == Opcode::bsr ||
        (symbol.section == Symbol::kUndefined && (branches || instruction.d == assembly_register(27)));
    // Compiled code may keep any address in $27, and declares its functions.
    symbol.function = symbol.function || (calls && (branches || origin_ == Origin::kWritten));
  }
  for (Section& each : unit_.sections) {
    for (auto& pointer : each.pointers) check(pointer.second, false);
  }
  for (auto& [name, symbol] : unit_.symbols) {
    if (symbol.section != Symbol::kUndefined)
      symbol.function = symbol.section == Unit::kCodeSection && (symbol.function || symbol.global);
    symbol.weak = symbol.weak || (origin_ == Origin::kLibrary && symbol.global && symbol.section >= 0);
  }
  // The runtime stops a CPE that runs past the end of its file's code, at this.
  add({.op = Opcode::nop});
  return std::move(unit_);
}

Unit assemble(std::string_view text, const std::string& source, Origin origin) {
  UnitBuilder builder(source, origin);
  builder.read(text);
  return std::move(builder).finish();
}

}  // namespace swsim::athread
