#include "sim/athread/assembler/host_object.h"

#include <fmt/core.h>

namespace swsim::athread {
namespace {

/// A function's name gets a prefix, which keeps it apart from the host's function of that name.
std::string linked_name(std::string name, const Symbol& symbol) {
  constexpr std::string_view kSecondEntry = "$ng..";
  if (symbol.section == Symbol::kUndefined && name.starts_with(kSecondEntry))
    name.erase(0, kSecondEntry.size());
  return fmt::format("\"{}{}\"", symbol.function && !name.starts_with("slave_") ? "slave_" : "", name);
}

std::string host_bytes(std::string_view bytes) {
  std::string text = ".ascii \"";
  for (const char byte : bytes) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    plain ? text += byte : text += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  }
  return text + "\"\n";
}

std::string host_section(const Section& section) {
  if (section.home == Home::kCode) return ".section swsim_code,\"a\",%progbits\n";
  if (section.home == Home::kLdm) return ".section swsim_ldm,\"aw\",%progbits\n";
  if (section.home == Home::kPrivate) return ".section swsim_private,\"aw\",%progbits\n";
  return section.contents.empty() && section.pointers.empty() ? ".bss\n" : ".data\n";
}

class ObjectWriter {
 public:
  explicit ObjectWriter(const Unit& unit) : unit_(unit) {}

  std::string section(int index) const {
    const Section& section = unit_.sections[index];
    std::map<Bytes, std::pair<Bytes, std::string>> pieces;
    for (const auto& [at, bytes] : section.contents) pieces[at] = {std::ssize(bytes), host_bytes(bytes)};
    for (const auto& [at, value] : section.pointers) pieces[at] = {8, pointer(value)};
    pieces[section.size] = {};
    std::string text =
        fmt::format("{}.balign {}\n.Lsection{}:\n", host_section(section), section.alignment, index);
    Bytes written = 0;
    for (const auto& [at, piece] : pieces) {
      text += fmt::format(".zero {}\n{}", at - written, piece.second);
      written = at + piece.first;
    }
    return text;
  }

  std::string pointer(const Value& value) const {
    const Symbol& symbol = unit_.symbols.at(value.symbol);
    if (symbol.section >= 0 && !symbol.global)
      return fmt::format(".quad .Lsection{}+{}{:+}\n", symbol.section, symbol.offset, value.offset);
    const std::string name = linked_name(value.symbol, symbol);
    return fmt::format("{}.quad {}{:+}\n", symbol.weak ? ".weak " + name + "\n" : "", name, value.offset);
  }

  /// Hidden, or a variable called `time` would take the place of libc's function in the runtime.
  std::string definitions() const {
    std::string text;
    for (const auto& [plain, symbol] : unit_.symbols) {
      if (!symbol.global || symbol.section == Symbol::kUndefined) continue;
      const std::string name = linked_name(plain, symbol);
      text += symbol.section == Symbol::kCommon
                  ? fmt::format(".comm {},{},{}\n", name, symbol.size, symbol.alignment)
                  : fmt::format("{0} {1}\n.set {1},.Lsection{2}+{3}\n", symbol.weak ? ".weak" : ".globl",
                                name, symbol.section, symbol.offset);
      text += fmt::format(".hidden {}\n", name);
      // athread_spawn adds the prefix even to a name that has it.
      if (symbol.function && plain.starts_with("slave_"))
        text +=
            fmt::format(".weak \"slave_{0}\"\n.hidden \"slave_{0}\"\n.set \"slave_{0}\",{1}\n", plain, name);
    }
    return text;
  }

 private:
  const Unit& unit_;
};

}  // namespace

std::string host_assembly(std::string_view text, const std::string& source, Origin origin, const Unit& unit) {
  const ObjectWriter writer(unit);
  std::string out = ".file " + host_bytes(source).substr(std::string_view(".ascii ").size());
  for (int index = 0; index < std::ssize(unit.sections); ++index) out += writer.section(index);
  out += writer.definitions();
  out += ".data\n.balign 8\n.Laddresses:\n";
  for (int index = 0; index < std::ssize(unit.sections); ++index)
    out += fmt::format(".quad .Lsection{}\n", index);
  for (const Reference& reference : unit.references) out += writer.pointer({reference.target.symbol});
  out += ".section .rodata\n.Lsource:\n" + host_bytes(source) + ".byte 0\n.Ltext:\n" + host_bytes(text) +
         ".byte 0\n";
  out += fmt::format(
      ".section swsim_units,\"aw\",%progbits\n.balign 8\n.quad {},{},.Lsource,.Ltext,.Laddresses\n",
      LinkedUnit::kFormat, static_cast<int>(origin));
  return out + ".section .note.GNU-stack,\"\",%progbits\n";
}

}  // namespace swsim::athread
