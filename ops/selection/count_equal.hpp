#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// With i32, the number of positions at which two tensors agree. With f32, the number of rows
/// whose one maximum lies at the same position in both.
struct CountEqual {
  static constexpr std::string_view name = "COUNT_EQUAL";
  static constexpr Axes axes{};
  enum Input { left, right };

  Type type{};
  Shape ne{4, 500, 1, 1};
  /// Both operands are one tensor.
  bool same_src = false;

  Fields fields();
  Graph graph() const;
  double work() const;
  void generate(const Sample& sample) const;
  static std::vector<CountEqual> suite(const SuiteRequest& request);

  bool compares_argmax() const { return !type.integer(); }
};

}  // namespace test_ops
