#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// rms_norm(a + b + c) * b + c: the chain that backends fuse around a norm.
struct RmsNormMulAdd {
  static constexpr std::string_view name = "RMS_NORM_MUL_ADD";
  static constexpr Axes axes = row_axes;

  Type type{};
  /// The shape of b and c.
  Shape ne{64, 5, 4, 3};
  float eps = 1e-6F;
  /// a is 2, 3, 3 and 4 times as large.
  bool broadcast = false;
  /// b and c are added twice before the norm.
  bool multi_add = false;
  /// The norm's result is a second output, so a backend may not fuse it away.
  bool keep_norm = false;

  Fields fields();
  Graph graph() const;
  double work() const { return 6 * elementwise_work(shape_of_a()); }
  void generate(const Sample& sample) const;
  static std::vector<RmsNormMulAdd> suite(const SuiteRequest& request);

  Shape shape_of_a() const { return broadcast ? scaled_shape(ne, {2, 3, 3, 4}) : ne; }
};

}  // namespace test_ops
