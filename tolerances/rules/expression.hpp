#pragma once

#include <functional>
#include <string>
#include <vector>

namespace test_ops {

/// Arithmetic and comparisons on named numbers, with C's operators: `m % 4 != 0 && ne[2] > 1`.
class Expression {
 public:
  /// Throws std::invalid_argument.
  explicit Expression(std::string_view text);

  const std::vector<std::string>& names() const { return names_; }
  /// Takes a value for each of the names.
  bool holds(const std::vector<double>& values) const { return root_(values) != 0; }

 private:
  using Term = std::function<double(const std::vector<double>&)>;
  class Parser;

  std::vector<std::string> names_;
  Term root_;
};

}  // namespace test_ops
