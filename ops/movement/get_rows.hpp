#pragma once

#include "ops/movement/movement.hpp"

namespace test_ops {

/// Picks rows of a table by their numbers, as f32; integers stay what they are.
struct GetRows {
  static constexpr std::string_view name = "GET_ROWS";
  static constexpr Axes axes = row_axes;

  Type type{};
  /// The table has m rows of n values, of which r are picked.
  int64_t n = 10;
  int64_t m = 5;
  int64_t r = 3;
  /// Batches, each with a table and numbers of its own.
  int64_t be1 = 1;
  int64_t be2 = 1;
  /// Only the first half of each list of numbers is used.
  bool v = false;
  /// The table starts three rows and `offset_cols` values into a larger one.
  bool vs0 = false;
  int64_t offset_cols = 0;

  Fields fields();
  /// Older logs have one count of batches, `b`.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const { return elementwise_work({n, r + m / 8, be1, be2}); }
  void generate(const Sample& sample) const;
  static std::vector<GetRows> suite(const SuiteRequest& request);
};

}  // namespace test_ops
