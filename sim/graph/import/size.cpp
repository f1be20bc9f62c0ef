#include "sim/graph/import/size.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "models/base/error.h"
#include "models/base/shell.h"
#include "models/base/text.h"
#include "sim/graph/limits.h"

namespace swsim {
namespace {

constexpr std::size_t kLongestFormula = 1000;

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.';
}

/// Python's arithmetic with SymPy's functions, which is how PyTorch prints a size.
class Formula {
 public:
  using Lookup = std::function<double(const std::string&)>;

  Formula(std::string_view text, Lookup lookup) : rest_(text), lookup_(std::move(lookup)) {}

  /// Nothing if the text is no formula.
  std::optional<double> value() {
    const double result = sum();
    return valid_ && trim(rest_).empty() ? std::optional(result) : std::nullopt;
  }

 private:
  bool take(std::string_view symbol) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  static double modulo(double a, double b) { return a - b * std::floor(a / b); }

  double sum() {
    for (double result = product();;) {
      if (take("+")) {
        result += product();
      } else if (take("-")) {
        result -= product();
      } else {
        return result;
      }
    }
  }

  double product() {
    for (double result = power();;) {
      if (take("*")) {
        result *= power();
      } else if (take("//")) {
        result = std::floor(result / power());
      } else if (take("/")) {
        result /= power();
      } else if (take("%")) {
        result = modulo(result, power());
      } else {
        return result;
      }
    }
  }

  double power() {
    if (take("-")) return -power();
    const double base = term();
    return take("**") ? std::pow(base, power()) : base;
  }

  double term() {
    if (take("(")) return closed(sum());
    std::size_t length = 0;
    // "sequence-length" is one name, and "length-1" a difference.
    const auto joins_words = [&] {
      return rest_[length] == '-' && length > 0 && length + 1 < rest_.size() &&
             std::isalpha(static_cast<unsigned char>(rest_[length + 1])) != 0;
    };
    while (length < rest_.size() && (is_name_letter(rest_[length]) || joins_words())) ++length;
    const std::string word(rest_.substr(0, length));
    rest_.remove_prefix(length);
    valid_ = valid_ && length > 0;
    if (length > 0 && take("(")) return closed(call(lower_case(word)));
    const auto number = parse_real(word);
    return number ? *number : lookup_(word);
  }

  double call(const std::string& function) {
    double result = sum();
    if (function == "floor" || function == "floortoint") return std::floor(result);
    if (function == "ceil" || function == "ceiling" || function == "ceiltoint") return std::ceil(result);
    if (function == "min" || function == "max") {
      while (take(",")) result = function == "min" ? std::min(result, sum()) : std::max(result, sum());
      return result;
    }
    const bool divides = function == "inttruediv";
    valid_ = valid_ && (divides || function == "mod" || function == "pythonmod") && take(",");
    return divides ? result / sum() : modulo(result, sum());
  }

  double closed(double result) {
    valid_ = take(")") && valid_;
    return result;
  }

  std::string_view rest_;
  Lookup lookup_;
  bool valid_ = true;
};

std::optional<Size> parse_formula(const std::string& text) {
  const bool is_product =
      text.find_first_of("+-/%(") == std::string::npos && text.find("**") == std::string::npos;
  if (is_product || text.size() > kLongestFormula) return {};
  Size size{.formula = text};
  const auto note = [&](const std::string& name) {
    size.names.push_back(name);
    return 1.0;
  };
  if (!Formula(text, note).value() || size.names == std::vector{text}) return {};
  return size;
}

std::vector<std::string> unbound_names(const Size& size, const Dims& dims) {
  std::vector<std::string> names;
  for (const std::string& name : size.names) {
    if (!dims.contains(name) && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

/// With `guess` for each name that is not bound.
double evaluate_size(const Size& size, const Dims& dims, double guess = 0) {
  const auto lookup = [&](const std::string& name) {
    return dims.contains(name) ? static_cast<double>(dims.at(name)) : guess;
  };
  if (!size.formula.empty()) return Formula(size.formula, lookup).value().value_or(0);
  auto value = static_cast<double>(size.factor);
  for (const std::string& name : size.names) value *= lookup(name);
  return value;
}

std::int64_t bind_size(const Size& size, const Dims& dims, const std::string& place) {
  const bool is_formula = !size.formula.empty();
  if (is_formula && dims.contains(size.formula)) return dims.at(size.formula);
  if (size.names.empty() && !is_formula) return size.factor;
  if (const auto missing = unbound_names(size, dims); !missing.empty()) {
    throw InputError(place, fmt::format("the size {} has no value; give it with {}{}",
                                        quoted_text(missing[0]), dim_option(missing[0]),
                                        is_formula ? ", or the whole with " + dim_option(size.formula) : ""));
  }
  const double value = evaluate_size(size, dims);
  if (value != std::floor(value)) {
    throw InputError(place, fmt::format("the size {} comes to {}, which is no whole number",
                                        quoted_text(size.formula), value));
  }
  constexpr auto kBound = static_cast<double>(kMaxMacs);
  return static_cast<std::int64_t>(std::clamp(value, -kBound, kBound));
}

}  // namespace

std::vector<Size> fixed_sizes(const Shape& shape) {
  std::vector<Size> sizes;
  sizes.reserve(shape.size());
  for (const std::int64_t size : shape) sizes.push_back({size});
  return sizes;
}

Size parse_size(const std::string& text) {
  if (const auto number = parse_integer(text)) return {*number};
  if (auto formula = parse_formula(text)) return *formula;
  Size size;
  for (const std::string_view part : split(text, '*')) {
    const auto number = parse_integer(trim(part));
    if (number && *number >= 0) {
      size.factor = capped_product(size.factor, *number);
    } else {
      size.names.emplace_back(trim(part));
    }
  }
  return size;
}

Shape bind_sizes(const std::vector<Size>& sizes, const Dims& dims, const std::string& place) {
  Shape shape;
  for (const Size& size : sizes) shape.push_back(bind_size(size, dims, place));
  return shape;
}

void solve_size(const Size& size, std::int64_t value, Dims& dims) {
  const std::vector<std::string> missing = unbound_names(size, dims);
  if (missing.size() != 1) return;
  // Only a straight line is sure to have one solution.
  const double start = evaluate_size(size, dims, 0);
  const double slope = evaluate_size(size, dims, 1) - start;
  const double solution = (static_cast<double>(value) - start) / slope;
  const auto on_line = [&](double at) { return evaluate_size(size, dims, at) == start + slope * at; };
  if (solution >= 0 && solution <= static_cast<double>(kMaxElements) && solution == std::floor(solution) &&
      on_line(solution) && on_line(solution + 1)) {
    dims[missing[0]] = static_cast<std::int64_t>(solution);
  }
}

std::string dim_option(const std::string& name, const std::string& value) {
  const std::string word = name + "=" + value;
  return "--dim " + (std::ranges::all_of(name, is_name_letter) ? word : shell_quoted(word));
}

}  // namespace swsim
