#pragma once

#include "ops/elementwise/elementwise.hpp"

namespace test_ops {

/// a + b, and the like, where b repeats along each dimension in which it is smaller.
struct Binary {
  static constexpr Axes axes = row_axes;
  static constexpr std::array<std::string_view, 4> names = {"ADD", "SUB", "MUL", "DIV"};

  std::string_view name;
  Type type{};
  /// The shape of b.
  Shape ne{10, 10, 1, 1};
  /// How many times a is as large.
  Shape nr{1, 1, 1, 1};
  /// The op is applied this many times, each with a b of its own: a chain that backends fuse.
  int64_t nf = 1;
  /// In memory, b's first three dimensions are in the order 1, 2, 0.
  bool perm1 = false;
  /// a and b are the first and the last two thirds of one tensor.
  bool src_overlap = false;
  /// Of a.
  int64_t v = dense_rows;
  bool inplace = false;
  /// b is f32, whatever a is.
  bool wide = false;
  /// b lies in a buffer that is marked as holding weights.
  bool weights = false;

  Fields fields();
  /// test-backend-ops prints `type_b` for `wide`.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const { return static_cast<double>(nf) * elementwise_work(scaled_shape(ne, nr)); }
  void generate(const Sample& sample) const;
  std::vector<Binary> suite(const SuiteRequest& request) const;
};

}  // namespace test_ops
