#pragma once

#include "reference/attention/flash_attn_ext.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// The variance of rounding to a format, relative to the value's square.
inline double rounding_variance(const FloatFormat& format) {
  return square(format.worst_error()) / 3;
}

/// How far the weights of attention may be off, before they are normalized. flash_attn_ext.cpp
/// derives each term.
class WeightVariance {
 public:
  WeightVariance(const FlashAttnExt& op, const Sample& sample, const Contract& contract,
                 double sigmas);

  void describe_cache(const QueryRun& run, int64_t cache);
  void describe_queries(const QueryRun& run, int64_t count);

  /// The variance that each lane of one of the run's queries adds to a score, for a key of 1.
  std::span<const float> noise(int64_t index) const {
    return std::span(noise_).subspan(index * size_, size_);
  }
  /// For each key, the relative variance of its weight. The result holds until the next call.
  std::span<const double> of_weights(int64_t index, int64_t head, const QueryTerms& terms);

 private:
  void describe_query(std::span<const double> query, float* noise) const;

  const FlashAttnExt& op_;
  const Sample& sample_;
  const Contract& contract_;
  double sigmas_;
  int64_t size_;
  /// The relative variance of a score's products and of their running sum.
  double of_products_;
  /// For each lane of each key, the square of what multiplies the query's error.
  std::vector<float> gains_;
  std::vector<float> noise_;
  /// For each query and key, what the noise adds to the score.
  std::vector<float> from_lanes_;
  Values variances_;
};

}  // namespace test_ops
