#pragma once

#include <optional>
#include <set>

#include "models/trace/emitter.h"
#include "sim/athread/assembler/statement.h"

namespace swsim::athread {

/// The state of `assemble`, as it goes through the lines.
class UnitBuilder {
 public:
  UnitBuilder(const std::string& source, Origin origin);
  UnitBuilder(const UnitBuilder&) = delete;
  UnitBuilder& operator=(const UnitBuilder&) = delete;

  void read(std::string_view text);
  Unit finish() &&;

 private:
  static constexpr int kIgnoredSection = -1;

  // assemble.cpp
  void read_line(std::string_view line);
  bool read_line_marker(std::string_view line);
  void read_statement(std::string_view text, std::string_view comment);
  void define_label(Statement& statement, const std::string& name);
  Value value_of(const std::string& name);
  void resolve(Value& value) const;
  int file_number(const std::string& name);
  SourceLine here() const { return located_.value_or(written_); }
  Section& section() { return unit_.sections[section_]; }

  // instructions.cpp
  void read_instruction(Statement& statement, const std::string& mnemonic, std::string_view comment);
  std::string plain_operands(Statement& statement, const InstructionInfo& info,
                             std::optional<Value>& symbolic);
  void relocate(Statement& statement, Instruction& instruction, const std::optional<Value>& symbolic);
  void add(const Instruction& instruction);

  // directives.cpp
  void read_directive(Statement& statement, const std::string& name);
  bool read_symbol_directive(Statement& statement, const std::string& name);
  bool read_data_directive(Statement& statement, const std::string& name);
  void enter_section(Statement& statement, const std::string& name);
  void define_constant(Statement& statement, const std::string& name);
  void reserve(Statement& statement, bool local);
  void align(Statement& statement, Bytes alignment);
  void skip(Statement& statement, Bytes bytes, char fill = 0);
  void put_bytes(Statement& statement, std::string_view bytes);
  void put_integers(Statement& statement, int bytes);
  void put_reals(Statement& statement, bool single);

  Origin origin_;
  Unit unit_;
  Emitter emitter_;
  Statement::Names names_;
  SourceLine written_;
  std::optional<SourceLine> located_;
  bool in_comment_ = false;
  int section_ = Unit::kCodeSection;
  int previous_section_ = Unit::kCodeSection;
  Bytes filled_ = 0;
  std::map<std::string, Value> constants_;
  std::map<std::string, int> local_labels_;      ///< how often each has been defined
  std::map<std::int64_t, int> numbered_files_;   ///< by `.file`
  std::map<std::string, SourceLine> first_use_;  ///< of each symbol
  std::set<std::string> declared_local_;
};

}  // namespace swsim::athread
