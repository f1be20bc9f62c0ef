// One file of slave assembly, taken apart.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "models/base/units.h"
#include "models/isa/instruction.h"

namespace swsim::athread {

/// A number, or a symbol's address plus that.
struct Value {
  std::string symbol;
  std::int64_t offset = 0;
};

enum class Home : std::uint8_t {
  kCode,
  kMemory,   ///< main memory, one copy for all
  kLdm,      ///< `__thread_local`
  kPrivate,  ///< `__thread`: main memory, a copy for each CPE
};

struct Section {
  std::string name;
  Home home = Home::kMemory;
  Bytes size = 0;
  Bytes alignment = 1;
  std::map<Bytes, std::string> contents;  ///< by offset; the rest is zero
  std::map<Bytes, Value> pointers;        ///< of 64 bits, by offset
};

struct Symbol {
  static constexpr int kUndefined = -1;
  static constexpr int kCommon = -2;

  int section = kUndefined;
  Bytes offset = 0;
  Bytes size = 0;       ///< kCommon
  Bytes alignment = 1;  ///< kCommon
  bool global = false;
  bool weak = false;
  bool function = false;
};

/// An instruction whose number the linker gives.
struct Reference {
  enum class Kind : std::uint8_t { kBranch, kLiteral, kHigh, kLow };

  Kind kind = Kind::kBranch;
  int instruction = 0;
  Value target;
};

struct SourceLine {
  int file = 0;  ///< in Unit::files
  int line = 0;
};

enum class Origin : std::uint8_t {
  kWritten,   ///< its lines are its own
  kCompiled,  ///< they are those of `.loc`
  kLibrary,   ///< a fault in it is its caller's, and a program may define its functions anew
};

struct Unit {
  static constexpr int kCodeSection = 0;

  std::vector<Instruction> code;
  std::vector<SourceLine> lines;  ///< by instruction
  std::vector<std::string> files;
  std::vector<Section> sections;
  std::map<std::string, Symbol> symbols;
  std::vector<Reference> references;
  std::vector<std::string> warnings;
  /// It came from `swsim compile --assembly`, whose kernels have all of the LDM and no stack.
  bool is_listing = false;

  std::string place(const SourceLine& line) const {
    return files[line.file] + ":" + std::to_string(line.line);
  }
};

/// `source` names the text in messages. Throws InputError with the line and the cause.
Unit assemble(std::string_view text, const std::string& source, Origin origin = Origin::kWritten);

}  // namespace swsim::athread
