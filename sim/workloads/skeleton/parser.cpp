// Formulas as text, by recursive descent.
#include <cctype>
#include <charconv>
#include <map>
#include <span>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/workloads/skeleton/formula.h"

namespace swsim::skeleton {
namespace {

/// It bounds the depth of every recursion over a formula.
constexpr std::size_t kLongestFormula = 1000;

using Operands = std::span<const Formula>;

struct Function {
  std::size_t arity;
  Formula (*call)(Operands);
};

template <Formula (*function)(const Formula&)>
constexpr Function kUnary{1, [](Operands x) { return function(x[0]); }};
template <Formula (*function)(const Formula&, const Formula&)>
constexpr Function kBinary{2, [](Operands x) { return function(x[0], x[1]); }};

const std::map<std::string, Function>& functions() {
  static const std::map<std::string, Function> all{
      {"abs", kUnary<abs>},      {"cos", kUnary<cos>},
      {"equal", kBinary<equal>}, {"erf", kUnary<erf>},
      {"exp", kUnary<exp>},      {"floor", kUnary<floor>},
      {"log", kUnary<log>},      {"max", kBinary<max>},
      {"min", kBinary<min>},     {"pow", kBinary<pow>},
      {"sin", kUnary<sin>},      {"sqrt", kUnary<sqrt>},
      {"tanh", kUnary<tanh>},    {"select", {3, [](Operands x) { return select(x[0], x[1], x[2]); }}}};
  return all;
}

class Parser {
 public:
  Parser(std::string_view text, const std::function<Formula(const std::string&)>& variable,
         const std::string& place)
      : text_(text), variable_(variable), place_(place) {}

  Formula whole() {
    Formula formula = comparison();
    if (!rest().empty()) fail("expected an operator");
    return formula;
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(place_,
                     cause + " at character " + std::to_string(at_ + 1) + " of " + quoted_text(text_));
  }

  std::string_view rest() {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    return text_.substr(at_);
  }

  bool take(std::string_view token) {
    const bool found = rest().starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  void close() {
    if (!take(")")) fail("expected ')'");
  }

  Formula comparison() {
    Formula left = sum();
    if (take("<=")) return left <= sum();
    if (take(">=")) return left >= sum();
    if (take("==")) return equal(left, sum());
    if (take("<")) return left < sum();
    return take(">") ? left > sum() : left;
  }

  Formula sum() {
    for (Formula left = product();;) {
      const bool adds = take("+");
      if (!adds && !take("-")) return left;
      left = adds ? left + product() : left - product();
    }
  }

  Formula product() {
    for (Formula left = factor();;) {
      const bool multiplies = take("*");
      if (!multiplies && !take("/")) return left;
      left = multiplies ? left * factor() : left / factor();
    }
  }

  Formula factor() {
    if (take("-")) return -factor();
    if (take("(")) {
      Formula inner = comparison();
      close();
      return inner;
    }
    const std::string_view next = rest();
    if (!next.empty() && (std::isalpha(static_cast<unsigned char>(next[0])) != 0 || next[0] == '_'))
      return named();
    double number = 0;
    const auto [end, error] = std::from_chars(next.data(), next.data() + next.size(), number);
    if (error != std::errc()) fail("expected a number, a name or '('");
    at_ += end - next.data();
    return number;
  }

  Formula named() {
    std::string name;
    for (; at_ < text_.size() &&
           (std::isalnum(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '_');
         ++at_) {
      name += text_[at_];
    }
    if (!take("(")) return variable_(name);
    const auto function = functions().find(lower_case(name));
    if (function == functions().end()) {
      std::vector<std::string> known;
      for (const auto& entry : functions()) known.push_back(entry.first);
      throw InputError(place_, unknown_word("function", name, known));
    }
    std::vector operands{comparison()};
    while (take(",")) operands.push_back(comparison());
    if (operands.size() != function->second.arity) {
      fail(name + " takes " + std::to_string(function->second.arity) + " arguments");
    }
    close();
    return function->second.call(operands);
  }

  std::string_view text_;
  const std::function<Formula(const std::string&)>& variable_;
  const std::string& place_;
  std::size_t at_ = 0;
};

}  // namespace

Formula parse_formula(std::string_view text, const std::function<Formula(const std::string&)>& variable,
                      const std::string& place) {
  if (text.size() > kLongestFormula) {
    throw InputError(place, "a formula may have at most " + std::to_string(kLongestFormula) + " characters");
  }
  return Parser(text, variable, place).whole();
}

}  // namespace swsim::skeleton
