// The error model of FLASH_ATTN_EXT. docs/verdict.md derives each term.

#include "tolerances/attention/flash_attn_ext.hpp"

#include "reference/attention/flash_attn_ext.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/reduction/soft_max.hpp"

namespace test_ops {
namespace {

/// Kernels may keep their weights this much below 1, to stay within f16.
constexpr double weight_headroom = 8;

/// The roundings of joining partial sums, and of the last scaling.
constexpr double joinings = 8;

/// The variance of rounding to a format, relative to the value's square.
double rounding_variance(const FloatFormat& format) {
  return square(format.worst_error()) / 3;
}

/// What one query's keys give each lane of its output.
struct LaneSums {
  Values variance;
  /// The sum of the squared terms.
  Values energy;
};

TEST_OPS_VECTORIZED void add_key(std::span<const float> value, const double* __restrict out,
                                 double shift_variance, double term_variance, double weight_square,
                                 LaneSums& sums) {
  double* __restrict variance = sums.variance.data();
  double* __restrict energy = sums.energy.data();
  for (size_t i = 0; i < value.size(); ++i) {
    variance[i] += shift_variance * square(value[i] - out[i]) + term_variance * square(value[i]);
    energy[i] += weight_square * square(value[i]);
  }
}

/// Adds a key's lanes times a value's to a matrix.
TEST_OPS_VECTORIZED void add_outer_product(std::span<const float> key, std::span<const float> value,
                                           float* __restrict sums) {
  for (const float factor : key) {
    for (size_t i = 0; i < value.size(); ++i) sums[i] += factor * value[i];
    sums += value.size();
  }
}

class AttentionModel {
 public:
  AttentionModel(const FlashAttnExt& op, const Sample& sample, const Values& expected,
                 const Contract& contract)
      : op_(op),
        sample_(sample),
        expected_(expected),
        contract_(contract),
        sigmas_(element_sigmas(expected.size())),
        row_(op, sample),
        gains_(op.kv * op.key_size()),
        noise_(op.key_size()),
        element_(expected.size()) {}

  Limits finish() {
    for (int64_t row = 0; row < op_.query_rows(); ++row) {
      if (row_.read(row)) describe_cache(op_.cache_of(row));
      describe_query();
      add_row(row);
    }
    return {std::move(element_), square(by_rows_.norm() + own_.norm() + std::sqrt(bias_energy_)),
            by_rows_.mean() + own_.mean()};
  }

 private:
  /// Of one lane of the values, over the keys.
  struct ValueLane {
    double mean = 0;
    double mean_size = 0;
    double largest = 0;
  };

  /// How a query's keys fare in the running sums.
  struct Accumulation {
    /// The weight that may vanish.
    double lost = 0;
    double additions = 0;
    /// Of the sums, as the maximum grows.
    double rescalings = 0;
    /// Of the keys' weights, relative to each.
    double mean_variance = 0;

    double roundings() const { return additions + 2 * rescalings + joinings; }
  };

  void describe_cache(int64_t cache) {
    const Codec& codec = sample_.codecs.of(op_.type_k);
    const size_t size = noise_.size();
    std::vector<float> offsets((size + group_size - 1) / group_size);
    lanes_.assign(op_.value_size(), {});
    const double share = 1 / static_cast<double>(op_.kv);
    for (int64_t j = 0; j < op_.kv; ++j) {
      if (contract_.unrounded_sums && codec.has_offsets())
        codec.decode_offsets(sample_.input(FlashAttnExt::keys).row(cache * op_.kv + j), offsets);
      const auto key = row_.key(j);
      for (size_t i = 0; i < size; ++i) {
        const float code = key[i] - offsets[i / group_size];
        gains_[j * size + i] = std::max(key[i] * key[i], code * code);
      }
      auto lane = lanes_.begin();
      for (const double value : row_.value(j)) {
        lane->mean += share * value;
        lane->mean_size += share * std::abs(value);
        lane->largest = std::max(lane->largest, std::abs(value));
        ++lane;
      }
    }
  }

  /// The relative variance of a score's products and of their running sum.
  double score_variance() const {
    const double sums =
        static_cast<double>(noise_.size()) / static_cast<double>(contract_.terms_per_rounding);
    // The query rounds before and after it is scaled; the key, and each product, once.
    return 2 * (rounding_variance(contract_.activations) + rounding_variance(contract_.weights) +
                rounding_variance(contract_.block_scales)) +
           (sums + 4) * rounding_variance(contract_.exp_argument) +
           static_cast<double>(noise_.size()) * rounding_variance(f32_format);
  }

  /// The variance that each lane of the query adds to a score, for a key of 1.
  void describe_query() {
    const double scale = op_.scale();
    const double relative = score_variance();
    const std::span<const float> query = row_.query;
    for (size_t start = 0; start < query.size(); start += contract_.block) {
      const auto block =
          query.subspan(start, std::min<size_t>(contract_.block, query.size() - start));
      const double largest =
          std::abs(std::ranges::max(block, {}, [](float x) { return std::abs(x); }));
      const double step =
          contract_.activation_levels > 0 ? scale * largest / contract_.activation_levels : 0;
      for (size_t i = start; i < start + block.size(); ++i) {
        noise_[i] = static_cast<float>(relative * square(scale * query[i]) + square(step) / 12 +
                                       square(contract_.underflow(contract_.activations)) / 3);
      }
    }
  }

  /// Of one key's score: from the query's lanes, and from the score's own rounding.
  double variance_of_score(int64_t j, double score_relative) const {
    return dot_product(noise_, std::span(gains_).subspan(j * noise_.size(), noise_.size())) +
           score_relative * square(row_.scores[j]);
  }

  /// What the soft cap leaves of that variance, and what it adds.
  double variance_after_cap(int64_t j, double variance) const {
    const double cap = op_.logit_softcap;
    if (cap <= 0) return variance;
    // The cap damps an error only as much as at the least score that the error can reach.
    const double least = std::max(std::abs(row_.scores[j]) - sigmas_ * std::sqrt(variance), 0.0);
    const double slope = 1 - square(std::tanh(least / cap));
    // A fast tanh is as good as the products are; one made from exp is off by a few units of 1.
    const double fast_tanh = 2 * contract_.weights.unit() * row_.capped[j];
    const double tanh_from_exp = contract_.exp_ulps * f32_format.unit() * cap;
    return variance * square(slope) + square(fast_tanh) + square(tanh_from_exp);
  }

  /// Of adding the mask, subtracting the maximum, and taking exp.
  double variance_of_exp(int64_t j, double slope_error) const {
    const double logit = row_.capped[j] + row_.bias[j];
    const double rounded_sizes =
        square(row_.bias[j]) + square(logit) + square(row_.maximum - logit);
    return 3 * rounding_variance(contract_.exp_argument) * rounded_sizes +
           square(slope_error * row_.bias[j]) + square(contract_.exp_ulps * f32_format.unit());
  }

  /// The relative variance of one key's weight, before the weights are normalized.
  double weight_variance(int64_t j, double score_relative, double slope_error) const {
    const double variance = variance_after_cap(j, variance_of_score(j, score_relative)) +
                            variance_of_exp(j, slope_error);
    // exp is not linear over a large error.
    return variance * square(1 + sigmas_ * std::sqrt(variance));
  }

  Accumulation add_keys(int64_t row, const double* out) {
    double weight_energy = 0;
    for (const double weight : row_.weights) weight_energy += square(weight);
    const double negligible = contract_.accumulator.unit() * std::sqrt(weight_energy);
    const double underflow =
        weight_headroom * contract_.underflow(contract_.weights) / row_.denominator;
    const double score_relative = score_variance();
    const double slope_error = alibi_slope_error(op_.max_bias, op_.head_of(row));
    // The weight, the value and their product may each round.
    const double term_relative = 3 * rounding_variance(contract_.weights);
    double lost_in_all = 0;
    double additions = 0;
    double rescalings = 0;
    double heaviest = 0;
    double mass = 1e-300;
    double weighted_variance = 0;
    for (int64_t j = 0; j < op_.kv; ++j) {
      const double weight = row_.weights[j];
      if (weight == 0) continue;
      const double lost = weight < negligible ? weight : std::min(weight, underflow);
      lost_in_all += lost;
      additions += weight < negligible ? 0 : 1;
      rescalings += weight > std::max(heaviest, negligible) ? 1 : 0;
      heaviest = std::max(heaviest, weight);
      const double variance = weight_variance(j, score_relative, slope_error);
      mass += weight;
      weighted_variance += weight * variance;
      add_key(row_.value(j), out, square(weight) * variance,
              square(weight) * term_relative + square(lost), square(weight), sums_);
    }
    const double most =
        static_cast<double>(op_.kv) / static_cast<double>(contract_.terms_per_rounding);
    return {lost_in_all, std::min(additions, most), std::min(rescalings, most),
            weighted_variance / mass};
  }

  /// In a model a token's key and value go together, and tokens recur. So an error in one lane of
  /// the query moves the output by the covariance of that lane of the keys with the values.
  void add_covariance(const double* out) {
    std::vector<float> covariance(noise_.size() * lanes_.size());
    std::vector<float> deviation(lanes_.size());
    for (int64_t j = 0; j < op_.kv; ++j) {
      const double cap = op_.logit_softcap;
      const double weight = row_.weights[j] * (cap > 0 ? 1 - square(row_.capped[j] / cap) : 1);
      // The sum over single keys covers those that are too light to add up.
      if (weight < 0x1p-40) continue;
      for (size_t i = 0; i < deviation.size(); ++i)
        deviation[i] = static_cast<float>(weight * (row_.value(j)[i] - out[i]));
      add_outer_product(row_.key(j), deviation, covariance.data());
    }
    for (size_t lane = 0; lane < noise_.size(); ++lane) {
      for (size_t i = 0; i < lanes_.size(); ++i)
        sums_.variance[i] += noise_[lane] * square(covariance[lane * lanes_.size() + i]);
    }
  }

  /// The variances are means over caches, but many queries meet the same one. This is how far a
  /// cache may lie above that mean, given the pairs of key and value lanes that it averages over.
  double cache_variance_factor() const {
    const auto pairs =
        static_cast<double>(op_.key_size() * std::clamp<int64_t>(op_.kv - 1, 1, op_.value_size()));
    EnergyBound bound;
    bound.add_cluster(1, 1 / pairs);
    return square(bound.norm());
  }

  /// The relative error that scales a whole row: the denominator's sum, and equal weights that
  /// round alike.
  double error_of_scale(const Accumulation& keys) const {
    const double error = (static_cast<double>(op_.kv) + 8) * f32_format.unit() +
                         2 * contract_.weights.unit() + contract_.output.unit();
    if (!op_.sinks) return error;
    // An error that all the keys share cancels, but for the sink's part of the denominator.
    const double sink_share = std::exp(row_.sink - row_.maximum) / row_.denominator;
    const double sink_error =
        (4 * (std::abs(row_.sink) + std::abs(row_.maximum)) + 2 * contract_.exp_ulps) *
        contract_.exp_argument.unit();
    return error + sink_share * (sink_error + sigmas_ * std::sqrt(keys.mean_variance));
  }

  /// What the running sums and the output may lose below their normal ranges.
  double error_of_underflow(const Accumulation& keys) const {
    return std::sqrt(keys.roundings()) * weight_headroom *
               contract_.underflow(contract_.accumulator) / row_.denominator +
           contract_.underflow(contract_.output);
  }

  /// Additions lean one way where the lane's values do, and not for a mean that is only chance.
  /// Rescalings do wherever the maximum grows in equal steps.
  double drift_of_sum(const Accumulation& keys, const ValueLane& lane, double running_size) const {
    const FloatFormat& accumulator = contract_.accumulator;
    const double leaning =
        accumulator.truncates ? 2 : square(lane.mean / std::max(lane.mean_size, 1e-30));
    return (leaning * keys.additions + keys.rescalings) * accumulator.unit() * running_size;
  }

  /// From the errors of the keys' weights, which the lanes of a row share.
  double variance_of_weights(size_t i) const {
    // Where the values are the keys, an error in one lane of the query favours that lane's large
    // values.
    return sums_.variance[i] +
           (op_.v_is_view_of_k ? noise_[i] * square(square(lanes_[i].largest)) : 0);
  }

  /// Each output may be off by bias + sigmas * sqrt(variance of the weights + variance of its sum).
  void add_row(int64_t row) {
    const int64_t start = op_.output_row(row) * std::ssize(lanes_);
    const double* out = &expected_[start];
    sums_.variance.assign(lanes_.size(), 0);
    sums_.energy.assign(lanes_.size(), 0);
    const Accumulation keys = add_keys(row, out);
    if (sample_.draw.profile == Profile::capture) add_covariance(out);
    const double scale_error = error_of_scale(keys);
    const double underflow = error_of_underflow(keys);
    double row_variance = 0;
    for (size_t i = 0; i < lanes_.size(); ++i) {
      const ValueLane& lane = lanes_[i];
      const double running_square = square(out[i]) + 2 * sums_.energy[i];
      const double of_sum =
          keys.roundings() * rounding_variance(contract_.accumulator) * running_square;
      const double of_weights = variance_of_weights(i);
      const double bias = scale_error * std::abs(out[i]) + keys.lost * std::abs(lane.mean) +
                          underflow + drift_of_sum(keys, lane, std::sqrt(running_square)) +
                          2 * f32_format.smallest_normal * (1 + lane.largest);
      element_[start + i] = bias + sigmas_ * std::sqrt(of_weights + of_sum);
      own_.add_cluster(of_sum);
      bias_energy_ += square(bias);
      row_variance += of_weights;
    }
    by_rows_.add_cluster(row_variance * cache_variance_factor());
  }

  const FlashAttnExt& op_;
  const Sample& sample_;
  const Values& expected_;
  const Contract& contract_;
  double sigmas_;

  AttentionRow row_;
  /// For each lane of each key, the square of what multiplies the query's error.
  std::vector<float> gains_;
  std::vector<float> noise_;
  std::vector<ValueLane> lanes_;
  LaneSums sums_;

  Values element_;
  EnergyBound by_rows_, own_;
  double bias_energy_ = 0;
};

}  // namespace

Limits error_limits(const FlashAttnExt& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  return AttentionModel(op, sample, expected, contract).finish();
}

}  // namespace test_ops
