#include "models/trace/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_word_letter(char letter) {
  return is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         letter == '_' || letter == '.';
}

/// The bits by which a size's unit shifts it, or -1.
int unit_shift(std::string_view unit) {
  const std::string lower = lower_case(unit);
  if (lower == "b") return 0;
  if (lower == "kib" || lower == "kb") return 10;
  if (lower == "mib" || lower == "mb") return 20;
  return lower == "gib" || lower == "gb" ? 30 : -1;
}

}  // namespace

bool is_plain_name(std::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), is_word_letter);
}

void TraceScanner::refuse(const std::string& cause) const {
  throw InputError(fmt::format("{}:{}", source_, line_), cause);
}

void TraceScanner::expected(std::string_view what) {
  refuse(
      fmt::format("expected {}, but found {}", what, at_end() ? "the end of the line" : quoted_text(rest_)));
}

bool TraceScanner::at_end() {
  while (!rest_.empty() && (rest_.front() == ' ' || rest_.front() == '\t')) rest_.remove_prefix(1);
  return rest_.empty() || rest_.front() == '#';
}

void TraceScanner::end() {
  if (!at_end()) expected("the end of the line");
}

bool TraceScanner::accept(char symbol) {
  if (!at(symbol)) return false;
  rest_.remove_prefix(1);
  return true;
}

void TraceScanner::expect(char symbol) {
  if (!accept(symbol)) expected(fmt::format("'{}'", symbol));
}

std::string_view TraceScanner::peek_word() {
  if (at_end()) return {};
  return rest_.substr(0, std::find_if_not(rest_.begin(), rest_.end(), is_word_letter) - rest_.begin());
}

std::string_view TraceScanner::word(std::string_view what) {
  const std::string_view word = peek_word();
  if (word.empty()) expected(what);
  rest_.remove_prefix(word.size());
  return word;
}

std::string TraceScanner::keyword(std::string_view what) {
  return lower_case(word(what));
}

bool TraceScanner::flag(const std::string& word) {
  if (at_end()) return false;
  accept(',');
  const std::string found = keyword("'" + word + "'");
  if (found != word) refuse(unknown_word("flag", found, {word}));
  return true;
}

bool TraceScanner::accept_mark(std::string_view mark) {
  if (!at_end() || !rest_.starts_with(mark)) return false;
  rest_.remove_prefix(mark.size());
  return true;
}

std::string TraceScanner::name(std::string_view what) {
  if (!accept('"')) return std::string(word(what));
  std::string name;
  while (!rest_.starts_with('"')) {
    if (rest_.empty()) refuse("the closing quote is missing");
    std::size_t length = 1;
    unsigned char letter = rest_.front();
    if (rest_.starts_with("\\\"") || rest_.starts_with("\\\\")) {
      letter = rest_[length++];
    } else if (letter == '\\') {
      length = 4;
      const bool valid =
          rest_.starts_with("\\x") && rest_.size() >= length &&
          std::from_chars(&rest_[2], rest_.data() + length, letter, 16).ptr == rest_.data() + length;
      if (!valid) refuse(R"(a backslash must begin \", \\ or \x with two hexadecimal digits)");
    }
    name += static_cast<char>(letter);
    rest_.remove_prefix(length);
  }
  rest_.remove_prefix(1);
  return name;
}

std::string_view TraceScanner::item() {
  if (at_end()) expected("a value");
  const std::string_view item = rest_.substr(0, rest_.find_first_of(" \t,#"));
  rest_.remove_prefix(item.size());
  accept(',');
  return item;
}

bool TraceScanner::at_register() {
  const std::string_view word = peek_word();
  return word.size() > 1 && (word[0] == 'r' || word[0] == 'R') &&
         std::all_of(word.begin() + 1, word.end(), is_digit);
}

Reg TraceScanner::reg() {
  if (!at_register()) expected("a register");
  const std::string_view name = word("a register");
  const auto index = parse_integer(name.substr(1));
  if (!index || *index >= kRegisters)
    refuse(fmt::format("there is no register {}: they end at r31", quoted_text(name)));
  return static_cast<Reg>(*index);
}

std::int64_t TraceScanner::number(std::string_view what, Number kind) {
  const bool is_size = kind == Number::kSize;
  const bool negative = accept('-');
  if (!negative) accept('+');
  const std::string_view text = peek_word();
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(hexadecimal ? 2 : 0);
  const bool octal = kind == Number::kAssembly && text.starts_with('0');
  const int base = hexadecimal ? 16 : octal ? 8 : 10;
  std::uint64_t value = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  const std::string_view unit = digits.substr(parsed.ptr - digits.data());
  if (base == 8 && !unit.empty() && is_digit(unit.front()))
    refuse(quoted_text(text) + " is no number: a leading 0 means octal");
  if (parsed.ec == std::errc::invalid_argument || (!unit.empty() && (!is_size || unit_shift(unit) < 0)))
    expected(what);
  rest_.remove_prefix(text.size());
  int shift = std::max(unit_shift(unit), 0);
  if (is_size && unit.empty() && unit_shift(peek_word()) >= 0) shift = unit_shift(word(what));
  // A hexadecimal number may give all 64 bits.
  const std::uint64_t largest =
      hexadecimal && !is_size ? UINT64_MAX : std::uint64_t{INT64_MAX} + (negative ? 1 : 0);
  if (parsed.ec != std::errc{} || value > largest >> shift)
    refuse(quoted_text(text) + " does not fit in 64 bits");
  value <<= shift;
  return static_cast<std::int64_t>(negative ? 0 - value : value);
}

std::int64_t TraceScanner::integer(std::string_view what) {
  return number(what, Number::kInteger);
}

std::int64_t TraceScanner::assembly_integer(std::string_view what) {
  return number(what, Number::kAssembly);
}

std::int64_t TraceScanner::bytes(std::string_view what) {
  return number(what, Number::kSize);
}

std::int64_t TraceScanner::offset() {
  if (accept('+')) return integer("an offset");
  return !at_end() && rest_.front() == '-' ? integer("an offset") : 0;
}

}  // namespace swsim
