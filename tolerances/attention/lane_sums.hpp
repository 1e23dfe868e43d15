#pragma once

#include <vector>

#include "reference/values.hpp"

namespace test_ops {

/// For each query and lane: a sum over the keys, of a factor times the key's value in that lane, or
/// times its square. These sums only go into variances, so they are taken in float, which is twice
/// as fast, for each query whose terms lie well within its range.
class LaneSums {
 public:
  enum class Of { values, squares };

  LaneSums(Of what, int64_t keys, int64_t lanes) : what_(what), keys_(keys), lanes_(lanes) {}

  /// `values` has a row for each key, and must stay as it is until the next call.
  void use_values(const Values& values);
  /// Forgets the factors so far.
  void start();
  /// Adds the factors of a further sum, one for each key.
  void add(std::span<const double> factors);
  /// Gives a row for each call of `add`.
  const Values& finish();

 private:
  Of what_;
  int64_t keys_;
  int64_t lanes_;
  const Values* values_ = nullptr;
  /// Empty until a sum needs them.
  Values squares_;
  bool terms_fit_ = false;
  std::vector<float> narrow_terms_, narrow_factors_, narrow_sums_;
  Values wide_factors_, wide_sums_;
  /// For each call of `add`.
  std::vector<bool> is_narrow_;
  int64_t narrow_rows_ = 0;
  Values sums_;
};

}  // namespace test_ops
