#include "sim/athread/assembler/statement.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "models/base/error.h"
#include "models/base/text.h"

namespace swsim::athread {
namespace {

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.' ||
         letter == '$';
}

bool is_decimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, is_name_letter) - text.begin());
}

/// GNU as binds these from loosest to tightest, which is not as C does.
const std::vector<std::vector<std::string_view>> kOperators = {
    {"+", "-"}, {"|", "&", "^"}, {"*", "/", "%", "<<", ">>"}};

}  // namespace

SplitLine split_line(std::string_view line, bool& in_comment) {
  SplitLine split{.statements = {""}};
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = line.substr(at);
    if (!in_string && rest.starts_with(in_comment ? "*/" : "/*")) {
      in_comment = !in_comment;
      split.statements.back() += ' ';
      ++at;
    } else if (in_comment) {
      continue;
    } else if (!in_string && (rest[0] == '#' || rest.starts_with("//"))) {
      split.comment = rest;
      break;
    } else if (!in_string && rest[0] == ';') {
      split.statements.emplace_back();
    } else {
      const bool escaped = in_string && rest[0] == '\\';
      split.statements.back() += rest.substr(0, escaped ? 2 : 1);
      at += escaped ? 1 : 0;
      in_string = in_string != (rest[0] == '"');
    }
  }
  return split;
}

void Statement::refuse(const std::string& cause) const {
  throw InputError(place_, cause);
}

void Statement::expected(std::string_view what) {
  refuse(
      fmt::format("expected {}, but found {}", what, at_end() ? "the end of the line" : quoted_text(rest_)));
}

bool Statement::at_end() {
  rest_ = trim(rest_);
  return rest_.empty();
}

void Statement::end() {
  if (!at_end()) expected("the end of the line");
}

bool Statement::accept(std::string_view symbols) {
  if (at_end() || !rest_.starts_with(symbols)) return false;
  rest_.remove_prefix(symbols.size());
  return true;
}

void Statement::expect(char symbol) {
  if (!accept({&symbol, 1})) expected(fmt::format("'{}'", symbol));
}

bool Statement::at_register() {
  const std::string word = lower_case(leading_name(at('(') ? trim(rest_.substr(1)) : rest_));
  if (word == "$sp" || word == "$gp") return true;
  return word.starts_with('$') && is_decimal(word.substr(word.starts_with("$h") ? 2 : 1));
}

std::string Statement::name(std::string_view what) {
  const std::string_view word = at_end() ? "" : leading_name(rest_);
  if (word.empty()) expected(what);
  rest_.remove_prefix(word.size());
  return std::string(word);
}

char Statement::escape() {
  constexpr std::string_view kLetters = "abfnrtv";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v";
  const bool hexadecimal = rest_.starts_with('x');
  const std::string_view digits = hexadecimal ? rest_.substr(1, 2) : rest_.substr(0, 3);
  unsigned code = 0;
  const auto parsed =
      std::from_chars(digits.data(), digits.data() + digits.size(), code, hexadecimal ? 16 : 8);
  if (parsed.ec == std::errc{}) {
    rest_.remove_prefix(parsed.ptr - rest_.data());
    return static_cast<char>(code);
  }
  const char letter = rest_.front();
  rest_.remove_prefix(1);
  return kLetters.find(letter) == std::string_view::npos ? letter : kMeanings[kLetters.find(letter)];
}

std::string Statement::string() {
  expect('"');
  std::string text;
  while (!rest_.starts_with('"')) {
    if (rest_.size() < 2) refuse("the closing quote is missing");
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    text += letter == '\\' ? escape() : letter;
  }
  rest_.remove_prefix(1);
  return text;
}

std::string_view Statement::until(std::string_view stops) {
  const std::string_view text = rest_.substr(0, rest_.find_first_of(stops));
  rest_.remove_prefix(text.size());
  return text;
}

std::int64_t Statement::number() {
  const Value found = value();
  if (!found.symbol.empty())
    refuse(fmt::format("{} is not a number that is known here", quoted_text(found.symbol)));
  return found.offset;
}

std::int64_t Statement::number(std::string_view what, std::int64_t low, std::int64_t high) {
  const std::int64_t found = number();
  if (found < low || found > high) refuse(fmt::format("{} is from {} to {}, not {}", what, low, high, found));
  return found;
}

Value Statement::expression(int level) {
  if (level == std::ssize(kOperators)) return operand();
  Value left = expression(level + 1);
  for (;;) {
    const auto next = std::ranges::find_if(kOperators[level], [&](auto symbols) { return accept(symbols); });
    if (next == kOperators[level].end()) return left;
    left = apply(*next, left, expression(level + 1));
  }
}

Value Statement::operand() {
  constexpr int kDeepest = 100;
  if (at_register()) expected("a number");
  if (at('(') || at('-') || at('+') || at('~')) {
    if (++depth_ > kDeepest) refuse("the expression is nested too deeply");
    const char sign = rest_.front();
    rest_.remove_prefix(1);
    const Value inner = sign == '(' ? value() : operand();
    if (sign == '(') expect(')');
    --depth_;
    return sign == '-' ? apply("-", {}, inner) : sign == '~' ? apply("^", {.offset = -1}, inner) : inner;
  }
  const std::string word = name("a number or a name");
  const bool local_label =
      is_decimal(word.substr(0, word.size() - 1)) && (word.back() == 'b' || word.back() == 'f');
  if (local_label || !is_decimal(word.substr(0, 1))) return names_.value(word);
  const std::string prefix = lower_case(word.substr(0, 2));
  const int base = prefix == "0x" ? 16 : prefix == "0b" ? 2 : word[0] == '0' ? 8 : 10;
  std::uint64_t bits = 0;
  const char* const last = word.data() + word.size();
  const auto parsed = std::from_chars(word.data() + (base == 16 || base == 2 ? 2 : 0), last, bits, base);
  if (parsed.ec != std::errc{} || parsed.ptr != last)
    refuse(quoted_text(word) + " is no number of 64 bits" + (base == 8 ? "; a leading 0 means octal" : ""));
  return {.offset = static_cast<std::int64_t>(bits)};
}

Value Statement::apply(std::string_view operation, Value left, const Value& right) const {
  auto a = static_cast<std::uint64_t>(left.offset);
  const auto b = static_cast<std::uint64_t>(right.offset);
  if (operation == "-" && !left.symbol.empty() && !right.symbol.empty()) {
    const auto distance = names_.distance(right.symbol, left.symbol);
    if (!distance) refuse("two labels can be subtracted only after both, and within one section");
    a += *distance;
    left.symbol.clear();
  } else if (operation == "+" && left.symbol.empty()) {
    left.symbol = right.symbol;
  } else if (!right.symbol.empty() || (!left.symbol.empty() && operation != "+" && operation != "-")) {
    refuse(quoted_text(right.symbol.empty() ? left.symbol : right.symbol) +
           " is not a number that is known here");
  }
  if ((operation == "/" || operation == "%") && b == 0) refuse("division by zero");
  // clang-format off
  switch (operation[0]) {
    case '+': a += b; break;
    case '-': a -= b; break;
    case '*': a *= b; break;
    case '/': a = right.offset == -1 ? 0 - a : left.offset / right.offset; break;
    case '%': a = right.offset == -1 ? 0 : left.offset % right.offset; break;
    case '|': a |= b; break;
    case '&': a &= b; break;
    case '^': a ^= b; break;
    case '<': a = b < 64 ? a << b : 0; break;
    default: a = b < 64 ? a >> b : 0;
  }
  // clang-format on
  left.offset = static_cast<std::int64_t>(a);
  return left;
}

}  // namespace swsim::athread
