#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// For each row, the position of a largest value. Any of several equal ones is right.
struct Argmax {
  static constexpr std::string_view name = "ARGMAX";
  static constexpr Axes axes = {{{"row", "i1"}, {}, {}, {}}};
  enum Input { values };

  Type type{};
  Shape ne{10, 100, 1, 1};

  Fields fields();
  Graph graph() const;
  double work() const { return 30 * static_cast<double>((ne[0] + 16) * ne[1]); }
  void generate(const Sample& sample) const;
  static std::vector<Argmax> suite(const SuiteRequest& request);
};

}  // namespace test_ops
