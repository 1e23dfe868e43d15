// The error model of FLASH_ATTN_EXT. Take an output y = sum(p * v) with weights p, and let u be the
// unit roundoff of a format. The errors are taken to be independent of the values, as generated
// data makes them, and combine as in MUL_MAT. Each adds a variance, unless it is called a bias:
//
// - An error d in a logit, from the query, the key, the cap, the slope or exp:
//   sum(p^2 * var(d) * (v - y)^2), which the lanes of a row share.
// - Rounded weights and values: u^2 * sum((p * v)^2).
// - Weights that underflow, or fall below the accumulator's unit: their whole terms.
// - An accumulator that rounds r times: r * u^2 / 3 * (y^2 + 2 * sum((p * v)^2)). Each rescaling
//   for a new maximum adds a bias of u * |y|, and so does each addition in a lane of one sign.
// - The denominator: a bias of kv * u * |y|, in f32.
//
// Sums in f16 over thousands of equal weights may rightly be far off. So exact data points each
// query at three keys, which keeps the limits narrow at any length.

#include "tolerances/attention/flash_attn_ext.hpp"

#include <utility>

#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/attention/covariance.hpp"
#include "tolerances/attention/lane_sums.hpp"
#include "tolerances/attention/stalled_sum.hpp"
#include "tolerances/attention/weight_variance.hpp"

namespace test_ops {
namespace {

/// Kernels may keep their weights this much below 1, to stay within f16.
constexpr double weight_headroom = 8;

/// The roundings of joining partial sums, and of the last scaling.
constexpr double joinings = 8;

/// How a query's keys fare in the running sums.
struct Accumulation {
  // As in QueryTerms.
  double sink = 0;
  double maximum = 0;
  double denominator = 0;
  /// The weight that may vanish.
  double lost = 0;
  double additions = 0;
  /// Of the sums, as the maximum grows.
  double rescalings = 0;
  /// Of the keys' weights, relative to each.
  double mean_variance = 0;
  /// The output may be so near this key's value that their difference must be taken directly.
  int64_t heaviest_key = 0;
  double heaviest_shift = 0;
  /// Of the other keys.
  double total_shift = 0;

  double roundings() const { return additions + 2 * rescalings + joinings; }
};

/// A key adds shift * (value - output)^2 + term * value^2 to the variance of a lane. With the
/// square multiplied out, the sums over the keys are products of matrices. Here are a query's rows
/// of them.
struct KeyFactors {
  double* __restrict shift;
  double* __restrict shift_and_term;
  double* __restrict weight_square;
};

/// For each lane: what the three make of its values, or of their squares.
struct FactorSums {
  const double* shifted_values;
  const double* shifted_squares;
  const double* term_energy;
};

TEST_OPS_VECTORIZED Accumulation accumulate(const QueryTerms& terms, const double* variances,
                                            const Contract& contract, KeyFactors factors) {
  const size_t count = terms.weights.size();
  const double* weights = terms.weights.data();
  const double negligible =
      contract.accumulator.unit() *
      std::sqrt(sum_in_lanes(count, [&](size_t j) { return square(weights[j]); }));
  const double underflow =
      weight_headroom * contract.underflow(contract.weights) / terms.denominator;
  const auto lost = [&](size_t j) {
    const double flushed = weights[j] < underflow ? weights[j] : underflow;
    return weights[j] < negligible ? weights[j] : flushed;
  };
  // The weight, the value and their product may each round.
  const double term_relative = 3 * rounding_variance(contract.weights);
  const auto term = [&](size_t j) { return square(weights[j]) * term_relative + square(lost(j)); };
  for (size_t j = 0; j < count; ++j) factors.weight_square[j] = square(weights[j]);
  for (size_t j = 0; j < count; ++j) factors.shift[j] = square(weights[j]) * variances[j];
  for (size_t j = 0; j < count; ++j) factors.shift_and_term[j] = factors.shift[j] + term(j);

  Accumulation keys{terms.sink, terms.maximum, terms.denominator, sum_in_lanes(count, lost)};
  const double least_added = std::max(negligible, std::numeric_limits<double>::min());
  keys.additions =
      sum_in_lanes(count, [&](size_t j) { return weights[j] < least_added ? 0.0 : 1.0; });
  keys.mean_variance = sum_in_lanes(count, [&](size_t j) { return weights[j] * variances[j]; }) /
                       (1e-300 + sum_in_lanes(count, [&](size_t j) { return weights[j]; }));
  double heaviest = negligible;
  for (size_t j = 0; j < count; ++j) {
    if (weights[j] > heaviest) [[unlikely]] {
      heaviest = weights[j];
      keys.heaviest_key = static_cast<int64_t>(j);
      ++keys.rescalings;
    }
  }
  keys.heaviest_shift = std::exchange(factors.shift[keys.heaviest_key], 0);
  factors.shift_and_term[keys.heaviest_key] = term(keys.heaviest_key);
  keys.total_shift = sum_in_lanes(count, [&](size_t j) { return factors.shift[j]; });
  const double most = static_cast<double>(count) / static_cast<double>(contract.terms_per_rounding);
  keys.additions = std::min(keys.additions, most);
  keys.rescalings = std::min(keys.rescalings, most);
  return keys;
}

/// Of each lane of the values, over the keys.
struct ValueLanes {
  Values mean;
  Values mean_size;
  Values largest;
};

TEST_OPS_VECTORIZED void describe_value(std::span<const double> value, double share,
                                        ValueLanes& lanes) {
  double* __restrict mean = lanes.mean.data();
  double* __restrict mean_size = lanes.mean_size.data();
  double* __restrict largest = lanes.largest.data();
  for (size_t i = 0; i < value.size(); ++i) {
    const double size = std::abs(value[i]);
    mean[i] += share * value[i];
    mean_size[i] += share * size;
    largest[i] = size > largest[i] ? size : largest[i];
  }
}

class AttentionModel {
 public:
  AttentionModel(const FlashAttnExt& op, const Sample& sample, const Contract& contract)
      : op_(op),
        sample_(sample),
        contract_(contract),
        size_(op.value_size()),
        outputs_(sample.operands.output().elements()),
        element_(outputs_.size()),
        sigmas_(element_sigmas(outputs_.size())),
        run_(op, sample, ReferenceMode::f64),
        weight_variance_(op, sample, contract, sigmas_),
        factors_(3 * op.kv),
        of_values_(LaneSums::Of::values, op.kv, size_),
        of_squares_(LaneSums::Of::squares, op.kv, size_) {}

  Expectation finish() {
    for_each_query_run(op_, [&](int64_t first_row, int64_t count) { add_run(first_row, count); });
    return {std::move(outputs_),
            {std::move(element_), square(by_rows_.norm() + own_.norm() + std::sqrt(bias_energy_)),
             by_rows_.mean() + own_.mean()}};
  }

 private:
  void describe_cache(int64_t cache) {
    weight_variance_.describe_cache(run_, cache);
    for (Values* list : {&lanes_.mean, &lanes_.mean_size, &lanes_.largest}) list->assign(size_, 0);
    const double share = 1 / static_cast<double>(op_.kv);
    for (int64_t j = 0; j < op_.kv; ++j) describe_value(run_.value(j), share, lanes_);
    of_values_.use_values(run_.values());
    of_squares_.use_values(run_.values());
  }

  void add_run(int64_t first_row, int64_t count) {
    if (run_.read(first_row, count)) describe_cache(op_.cache_of(first_row));
    weight_variance_.describe_queries(run_, count);
    of_values_.start();
    of_squares_.start();
    const auto factors = [&](int64_t kind) {
      return std::span(factors_).subspan(kind * op_.kv, op_.kv);
    };
    std::vector<Accumulation> keys(count);
    covariances_.assign(count * size_, 0);
    stalls_.assign(count * size_, 0);
    for (int64_t i = 0; i < count; ++i) {
      const QueryTerms terms = run_.weigh(i);
      const auto variances = weight_variance_.of_weights(i, op_.head_of(first_row + i), terms);
      keys[i] = accumulate(terms, variances.data(), contract_,
                           {factors(0).data(), factors(1).data(), factors(2).data()});
      of_values_.add(factors(0));
      of_squares_.add(factors(1));
      of_squares_.add(factors(2));
      if (sample_.draw.profile == Profile::capture) allow_for_real_cache(i, terms);
    }
    run_.write_outputs(outputs_);
    const Values& of_values = of_values_.finish();
    const Values& of_squares = of_squares_.finish();
    for (int64_t i = 0; i < count; ++i) {
      add_row(
          op_.output_row(first_row + i), i, keys[i],
          {&of_values[i * size_], &of_squares[2 * i * size_], &of_squares[(2 * i + 1) * size_]});
    }
  }

  /// Generated keys and values are independent, but those of a model are not.
  void allow_for_real_cache(int64_t index, const QueryTerms& terms) {
    const double unit =
        contract_.accumulator.unit() / static_cast<double>(contract_.terms_per_rounding);
    std::ranges::copy(drift_of_stalled_sum(terms.weights, run_.values(), unit),
                      &stalls_[index * size_]);
    std::ranges::copy(
        variance_of_covarying_keys(run_, terms, weight_variance_.noise(index), op_.logit_softcap),
        &covariances_[index * size_]);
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
    const double sink_share = std::exp(keys.sink - keys.maximum) / keys.denominator;
    const double sink_error =
        (4 * (std::abs(keys.sink) + std::abs(keys.maximum)) + 2 * contract_.exp_ulps) *
        contract_.exp_argument.unit();
    return error + sink_share * (sink_error + sigmas_ * std::sqrt(keys.mean_variance));
  }

  /// What the running sums and the output may lose below their normal ranges.
  double error_of_underflow(const Accumulation& keys) const {
    return std::sqrt(keys.roundings()) * weight_headroom *
               contract_.underflow(contract_.accumulator) / keys.denominator +
           contract_.underflow(contract_.output);
  }

  /// Additions lean one way where the lane's values do, and not for a mean that is only chance.
  /// Rescalings do wherever the maximum grows in equal steps.
  double drift_of_sum(const Accumulation& keys, int64_t lane, double running_size) const {
    const FloatFormat& accumulator = contract_.accumulator;
    const double leaning =
        accumulator.truncates ? 2
                              : square(lanes_.mean[lane] / std::max(lanes_.mean_size[lane], 1e-30));
    return (leaning * keys.additions + keys.rescalings) * accumulator.unit() * running_size;
  }

  /// From the errors of the keys' weights, which the lanes of a row share.
  double variance_of_weights(int64_t index, int64_t lane, const Accumulation& keys,
                             const FactorSums& sums, double out) const {
    const double variance =
        std::max(sums.shifted_squares[lane] +
                     out * (out * keys.total_shift - 2 * sums.shifted_values[lane]),
                 0.0) +
        keys.heaviest_shift * square(run_.value(keys.heaviest_key)[lane] - out) +
        covariances_[index * size_ + lane];
    if (!op_.v_is_view_of_k) return variance;
    // Where the values are the keys, an error in one lane of the query favours that lane's large
    // values.
    return variance + weight_variance_.noise(index)[lane] * square(square(lanes_.largest[lane]));
  }

  /// Each output may be off by bias + sigmas * sqrt(variance of the weights + variance of its sum).
  void add_row(int64_t output_row, int64_t index, const Accumulation& keys,
               const FactorSums& sums) {
    const double scale_error = error_of_scale(keys);
    const double underflow = error_of_underflow(keys);
    const double of_roundings = keys.roundings() * rounding_variance(contract_.accumulator);
    double row_variance = 0;
    for (int64_t i = 0; i < size_; ++i) {
      const double out = outputs_[output_row * size_ + i];
      const double running_square = square(out) + 2 * sums.term_energy[i];
      const double of_sum = of_roundings * running_square;
      const double of_weights = variance_of_weights(index, i, keys, sums, out);
      const double drift =
          std::max(drift_of_sum(keys, i, std::sqrt(running_square)), stalls_[index * size_ + i]);
      const double bias = scale_error * std::abs(out) + keys.lost * std::abs(lanes_.mean[i]) +
                          underflow + drift +
                          2 * f32_format.smallest_normal * (1 + lanes_.largest[i]);
      element_[output_row * size_ + i] = bias + sigmas_ * std::sqrt(of_weights + of_sum);
      own_.add_cluster(of_sum);
      bias_energy_ += square(bias);
      row_variance += of_weights;
    }
    by_rows_.add_cluster(row_variance * cache_variance_factor());
  }

  const FlashAttnExt& op_;
  const Sample& sample_;
  const Contract& contract_;
  int64_t size_;
  Values outputs_;
  Values element_;
  double sigmas_;

  QueryRun run_;
  WeightVariance weight_variance_;
  ValueLanes lanes_;
  /// The KeyFactors of one query.
  Values factors_;
  LaneSums of_values_, of_squares_;
  Values covariances_;
  Values stalls_;

  EnergyBound by_rows_, own_;
  double bias_energy_ = 0;
};

}  // namespace

Expectation expect(const FlashAttnExt& op, const Sample& sample, const Contract& contract) {
  return AttentionModel(op, sample, contract).finish();
}

/// The model needs every weight, and the outputs then cost little more.
Limits error_limits(const FlashAttnExt& op, const Sample& sample, const Values& /*expected*/,
                    const Contract& contract) {
  return expect(op, sample, contract).limits;
}

}  // namespace test_ops
