#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "models/isa/instruction.h"

namespace swsim {

/// Takes one line of a trace apart. Whatever does not fit throws InputError with the line.
class TraceScanner {
 public:
  TraceScanner(std::string_view text, const std::string& source, int line)
      : rest_(text), source_(source), line_(line) {}

  int line() const { return line_; }
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void expected(std::string_view what);

  /// Whether only a comment is left.
  bool at_end();
  void end();
  bool at(char symbol) { return !at_end() && rest_.front() == symbol; }
  bool accept(char symbol);
  void expect(char symbol);

  /// A run of letters, digits, '_' and '.'.
  std::string_view word(std::string_view what);
  /// A word in lower case.
  std::string keyword(std::string_view what);
  /// Whether the line goes on, which it may do only with this word.
  bool flag(const std::string& word);
  /// Whether a register of the assembly language comes before the comment.
  bool holds_assembly() const { return rest_.find('$') < rest_.find('#'); }
  /// At the end of the line: whether the comment begins with `mark`. If so, the line goes on after that.
  bool accept_mark(std::string_view mark);
  /// A word, or any text in double quotes.
  std::string name(std::string_view what);
  /// Everything up to the next space or comma.
  std::string_view item();

  bool at_register();
  Reg reg();
  /// Decimal or 0x hexadecimal, with an optional sign.
  std::int64_t integer(std::string_view what);
  /// The same, with an optional KiB, MiB or GiB.
  std::int64_t bytes(std::string_view what);
  /// An integer of the assembly language, where a leading 0 means octal.
  std::int64_t assembly_integer(std::string_view what);
  /// "+ N", "- N" or nothing.
  std::int64_t offset();

 private:
  enum class Number { kInteger, kSize, kAssembly };

  std::string_view peek_word();
  std::int64_t number(std::string_view what, Number kind);

  std::string_view rest_;
  const std::string& source_;
  int line_;
};

/// Whether a name can be written without quotes.
bool is_plain_name(std::string_view name);

}  // namespace swsim
