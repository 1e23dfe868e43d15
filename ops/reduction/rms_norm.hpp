#pragma once

#include "ops/cases/parameters.hpp"
#include "ops/reduction/norm_data.hpp"

namespace test_ops {

/// Along each row: out = x / sqrt(mean(x^2) + eps).
struct RmsNorm {
  static constexpr std::string_view name = "RMS_NORM";
  static constexpr Axes axes = row_axes;
  enum Input { values };

  Type type{};
  Shape ne{64, 5, 4, 3};
  /// The input is a view of the first half of each dimension.
  bool v = false;
  float eps = 1e-6F;
  bool inplace = false;

  Fields fields();
  Graph graph() const;
  double work() const { return 60 * static_cast<double>((ne[0] + 8) * ne[1] * ne[2] * ne[3]); }
  void generate(const Sample& sample) const { draw_norm_rows(sample, {eps}); }
  static std::vector<RmsNorm> suite(const SuiteRequest& request);
};

}  // namespace test_ops
