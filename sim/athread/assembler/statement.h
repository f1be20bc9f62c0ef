// The words and expressions of GNU assembly. models/trace/assembly_text.h reads the instructions.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/athread/assembler/unit.h"

namespace swsim::athread {

struct SplitLine {
  std::vector<std::string> statements;
  std::string_view comment;  ///< from its '#' on
};

/// Cuts a line at each ';', and drops comments. `in_comment` says whether a `/*` is open, before and after.
SplitLine split_line(std::string_view line, bool& in_comment);

/// Reads one statement from left to right. Whatever does not fit throws InputError at its place.
class Statement {
 public:
  struct Names {
    /// What a name stands for: a constant, or a symbol.
    std::function<Value(const std::string&)> value;
    /// The distance between two symbols, or nothing.
    std::function<std::optional<std::int64_t>(const std::string&, const std::string&)> distance;
  };

  Statement(std::string_view text, std::string place, const Names& names)
      : rest_(text), place_(std::move(place)), names_(names) {}

  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void expected(std::string_view what);

  bool at_end();
  void end();
  bool at(char symbol) { return !at_end() && rest_.front() == symbol; }
  bool accept(std::string_view symbols);
  void expect(char symbol);
  /// Whether a register comes next, in brackets or not.
  bool at_register();

  /// Letters, digits, '_', '.' and '$'.
  std::string name(std::string_view what);
  /// In double quotes, with C's escapes.
  std::string string();
  /// Everything before the first of `stops`, or to the end.
  std::string_view until(std::string_view stops);

  Value value() { return expression(0); }
  std::int64_t number();
  std::int64_t number(std::string_view what, std::int64_t low, std::int64_t high);

 private:
  Value expression(int level);
  Value operand();
  Value apply(std::string_view operation, Value left, const Value& right) const;
  char escape();

  std::string_view rest_;
  std::string place_;
  const Names& names_;
  int depth_ = 0;
};

}  // namespace swsim::athread
