#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// Along each row. NORM: (x - mean) / sqrt(variance + eps). L2_NORM: x / max(length, eps).
struct Norm {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  float eps;
  Type type{};
  Shape ne{64, 5, 4, 3};
  /// The input is a view of the first half of each dimension.
  bool v = false;
  /// In memory the first two dimensions are swapped.
  bool noncontig_rows = false;
  bool inplace = false;

  Fields fields();
  Graph graph() const;
  double work() const { return elementwise_work(ne); }
  void generate(const Sample& sample) const;
  std::vector<Norm> suite(const SuiteRequest& request) const;

  bool centres() const { return name == ops::norm.name; }
};

}  // namespace test_ops
