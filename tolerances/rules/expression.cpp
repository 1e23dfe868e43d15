#include "tolerances/rules/expression.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/cases/field.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct BinaryOperator {
  std::string_view sign;
  int precedence;
  double (*apply)(double, double);
};

template <typename Function>
double applied(double a, double b) {
  return Function()(a, b);
}

/// A sign comes before any that it starts with.
constexpr std::array<BinaryOperator, 13> binary_operators = {
    {{"||", 1, [](double a, double b) { return a != 0 || b != 0 ? 1.0 : 0.0; }},
     {"&&", 2, [](double a, double b) { return a != 0 && b != 0 ? 1.0 : 0.0; }},
     {"==", 3, applied<std::equal_to<>>},
     {"!=", 3, applied<std::not_equal_to<>>},
     {"<=", 4, applied<std::less_equal<>>},
     {">=", 4, applied<std::greater_equal<>>},
     {"<", 4, applied<std::less<>>},
     {">", 4, applied<std::greater<>>},
     {"+", 5, applied<std::plus<>>},
     {"-", 5, applied<std::minus<>>},
     {"*", 6, applied<std::multiplies<>>},
     {"/", 6, [](double a, double b) { return std::floor(a / b); }},
     {"%", 6, [](double a, double b) { return std::fmod(a, b); }}}};

}  // namespace

class Expression::Parser {
 public:
  Parser(std::string_view text, std::vector<std::string>& names) : rest_(text), names_(names) {}

  Term whole() {
    Term term = operations(1);
    require(rest_.empty(), "expected an operator at '{}'", rest_);
    return term;
  }

 private:
  bool take(std::string_view sign) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(sign)) return false;
    rest_.remove_prefix(sign.size());
    return true;
  }

  Term operations(int least_precedence) {
    Term left = operand();
    for (;;) {
      const auto* const found = std::ranges::find_if(binary_operators, [&](const auto& one) {
        return one.precedence >= least_precedence && take(one.sign);
      });
      if (found == binary_operators.end()) return left;
      left = [left, right = operations(found->precedence + 1), apply = found->apply](
                 const auto& values) { return apply(left(values), right(values)); };
    }
  }

  Term operand() {
    if (take("!")) return [of = operand()](const auto& values) { return of(values) == 0 ? 1 : 0; };
    if (take("-")) return [of = operand()](const auto& values) { return -of(values); };
    if (take("(")) {
      Term inner = operations(1);
      require(take(")"), "expected ')' at '{}'", rest_);
      return inner;
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\r\n()!|&=<>+-*/%"));
    require(!word.empty(), "expected a number or a key at '{}'", rest_);
    rest_.remove_prefix(word.size());
    if (std::isdigit(static_cast<unsigned char>(word[0])) != 0) {
      // A case holds its real numbers as floats.
      const double number = word.find('.') == std::string_view::npos
                                ? parse_real(word)
                                : static_cast<float>(parse_real(word));
      return [number](const auto& /*values*/) { return number; };
    }
    names_.emplace_back(word);
    return [index = names_.size() - 1](const auto& values) { return values[index]; };
  }

  std::string_view rest_;
  std::vector<std::string>& names_;
};

Expression::Expression(std::string_view text) {
  constexpr size_t longest = 1000;
  require(text.size() <= longest, "an expression has at most {} characters", longest);
  root_ = Parser(text, names_).whole();
}

}  // namespace test_ops
