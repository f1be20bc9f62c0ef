// The function that a map or a zip applies, written as ordinary arithmetic on elements.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace swsim::skeleton {

/// A number, one of the function's arguments, or an operator on formulas. Comparisons give 1 or 0.
class Formula {
 public:
  struct Node {
    std::string op;  ///< ONNX's name; empty for a number or an argument
    std::vector<Formula> operands;
    double number = 0;
    int argument = -1;
  };

  Formula(double number);
  Formula(std::string op, std::vector<Formula> operands);
  static Formula argument(int index);

  const Node& node() const { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

Formula operator+(const Formula& a, const Formula& b);
Formula operator-(const Formula& a, const Formula& b);
Formula operator*(const Formula& a, const Formula& b);
Formula operator/(const Formula& a, const Formula& b);
Formula operator-(const Formula& x);
Formula operator<(const Formula& a, const Formula& b);
Formula operator>(const Formula& a, const Formula& b);
Formula operator<=(const Formula& a, const Formula& b);
Formula operator>=(const Formula& a, const Formula& b);
Formula equal(const Formula& a, const Formula& b);
/// `then` where `test` is not zero.
Formula select(const Formula& test, const Formula& then, const Formula& otherwise);
Formula min(const Formula& a, const Formula& b);
Formula max(const Formula& a, const Formula& b);
Formula pow(const Formula& a, const Formula& b);
Formula abs(const Formula& x);
Formula sqrt(const Formula& x);
Formula exp(const Formula& x);
Formula log(const Formula& x);
Formula erf(const Formula& x);
Formula tanh(const Formula& x);
Formula sin(const Formula& x);
Formula cos(const Formula& x);
Formula floor(const Formula& x);

/// Reads the same notation from text. `variable` gives a name its meaning. Throws InputError at `place`.
Formula parse_formula(std::string_view text, const std::function<Formula(const std::string&)>& variable,
                      const std::string& place);

}  // namespace swsim::skeleton
