#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// What every norm asks of its parameters. Throws std::invalid_argument.
void check_norm_parameters(std::string_view name, const Type& type, const Shape& ne, float eps);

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
  static std::string missing_variant() { return {}; }
  double work() const { return elementwise_work(ne); }
  void generate(const Sample& sample) const;
  std::vector<Norm> suite(const SuiteRequest& request) const;

  bool centres() const { return name == "NORM"; }
};

}  // namespace test_ops
