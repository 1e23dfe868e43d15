#pragma once

#include "ops/movement/movement.hpp"

namespace test_ops {

/// Writes rows into a cache, at the numbers that a list gives. The other rows stay as they are.
struct SetRows {
  static constexpr std::string_view name = "SET_ROWS";
  static constexpr Axes axes = row_axes;

  Type type_src{};
  Type type_dst{};
  Type type_idx = type_named("i64");
  /// The cache, whose last two dimensions are nr23 times as large, and repeat the lists.
  Shape ne{32, 5, 1, 1};
  Pair nr23{1, 1};
  /// The rows that are written; with `v`, only the first half of them.
  int64_t r = 2;
  bool v = false;

  Fields fields();
  Graph graph() const;
  std::string missing_variant() const { return v && r == 1 ? "writing no rows" : ""; }
  double work() const { return elementwise_work(scaled_shape(ne, {1, 1, nr23[0], nr23[1]})); }
  void generate(const Sample& sample) const;
  static std::vector<SetRows> suite(const SuiteRequest& request);
};

}  // namespace test_ops
