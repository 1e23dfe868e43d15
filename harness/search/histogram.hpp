#pragma once

#include <cstdint>
#include <map>

#include "harness/json.hpp"

namespace test_ops {

/// Counts values in 100 logarithmic bins to a decade, so its size does not grow with their number,
/// and parts can be added in any order.
class Histogram {
 public:
  static constexpr int bins_per_decade = 100;

  /// Ignores what is not finite.
  void add(double value);
  void add(const Histogram& other);

  int64_t count() const { return count_; }
  double min() const { return min_; }
  double max() const { return max_; }
  /// Within 1.2% of the exact quantile.
  double quantile(double share) const;
  /// The values in [10^(first/100), 10^(end/100)).
  int64_t count_in_bins(int first, int end) const;
  int64_t zeros() const { return zeros_; }
  const std::map<int, int64_t>& bins() const { return bins_; }

  Json to_json() const;
  static Histogram from_json(const Json& json);

 private:
  std::map<int, int64_t> bins_;
  int64_t zeros_ = 0;
  int64_t count_ = 0;
  double min_ = 0;
  double max_ = 0;
};

}  // namespace test_ops
