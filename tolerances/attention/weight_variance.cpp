#include "tolerances/attention/weight_variance.hpp"

#include "reference/blas.hpp"
#include "reference/reduction/alibi.hpp"
#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

double variance_of_products(const Contract& contract, double lanes) {
  const double sums = lanes / static_cast<double>(contract.terms_per_rounding);
  // The query rounds before and after it is scaled; the key, and each product, once.
  return 2 * (rounding_variance(contract.activations) + rounding_variance(contract.weights) +
              rounding_variance(contract.block_scales)) +
         (sums + 4) * rounding_variance(contract.exp_argument) +
         lanes * rounding_variance(f32_format);
}

/// `offsets` has one for each lane.
TEST_OPS_VECTORIZED void find_gains(std::span<const double> key, const float* offsets,
                                    float* __restrict gains) {
  for (size_t i = 0; i < key.size(); ++i) {
    const auto whole = static_cast<float>(key[i]);
    const float code = whole - offsets[i];
    gains[i] = std::max(whole * whole, code * code);
  }
}

/// Of each key's score: from the query's lanes, and from the score's own rounding.
TEST_OPS_VECTORIZED void start_with_scores(const QueryTerms& terms, const float* from_lanes,
                                           double relative, double* __restrict variances) {
  for (size_t j = 0; j < terms.scores.size(); ++j)
    variances[j] = from_lanes[j] + relative * square(terms.scores[j]);
}

/// What the soft cap leaves of that variance, and what it adds.
TEST_OPS_VECTORIZED void pass_through_cap(const QueryTerms& terms, const Contract& contract,
                                          double cap, double sigmas, double* __restrict variances) {
  // A fast tanh is as good as the products are; one made from exp is off by a few units of 1.
  const double fast_tanh = 2 * contract.weights.unit();
  const double tanh_from_exp = contract.exp_ulps * f32_format.unit() * cap;
  const double inverse = 1 / cap;
  for (size_t j = 0; j < terms.scores.size(); ++j) {
    // The cap damps an error only as much as at the least score that the error can reach.
    const double least = std::abs(terms.scores[j]) - sigmas * std::sqrt(variances[j]);
    const double slope = 1 - square(vector_tanh((least < 0 ? 0 : least) * inverse));
    variances[j] =
        variances[j] * square(slope) + square(fast_tanh * terms.capped[j]) + square(tanh_from_exp);
  }
}

/// Adding the mask, subtracting the maximum, and taking exp.
TEST_OPS_VECTORIZED void pass_through_exp(const QueryTerms& terms, const Contract& contract,
                                          double slope_error, double sigmas,
                                          double* __restrict variances) {
  const double of_argument = 3 * rounding_variance(contract.exp_argument);
  const double of_function = square(contract.exp_ulps * f32_format.unit());
  for (size_t j = 0; j < terms.scores.size(); ++j) {
    const double bias = terms.bias[j];
    const double logit = terms.capped[j] + bias;
    const double rounded_sizes = square(bias) + square(logit) + square(terms.maximum - logit);
    const double variance =
        variances[j] + (of_argument * rounded_sizes + square(slope_error * bias) + of_function);
    // exp is not linear over a large error.
    const double widened = variance * square(1 + sigmas * std::sqrt(variance));
    variances[j] = terms.weights[j] == 0 ? 0 : widened;
  }
}

}  // namespace

WeightVariance::WeightVariance(const FlashAttnExt& op, const Sample& sample,
                               const Contract& contract, double sigmas)
    : op_(op),
      sample_(sample),
      contract_(contract),
      sigmas_(sigmas),
      size_(op.key_size()),
      of_products_(variance_of_products(contract, static_cast<double>(size_))),
      gains_(op.kv * size_),
      variances_(op.kv) {}

void WeightVariance::describe_cache(const QueryRun& run, int64_t cache) {
  const Codec& codec = sample_.codecs.of(op_.type_k);
  std::vector<float> of_groups(size_ / group_size);
  std::vector<float> offsets(size_);
  const bool has_offsets = contract_.unrounded_sums && codec.has_offsets();
  for (int64_t j = 0; j < op_.kv; ++j) {
    if (has_offsets) {
      codec.decode_offsets(sample_.input(FlashAttnExt::keys).row(op_.key_row(sample_, cache, j)),
                           of_groups);
      for (size_t group = 0; group < of_groups.size(); ++group)
        std::fill_n(&offsets[group * group_size], group_size, of_groups[group]);
    }
    find_gains(run.key(j), offsets.data(), &gains_[j * size_]);
  }
}

void WeightVariance::describe_query(std::span<const double> query, float* noise) const {
  const double scale = op_.scale();
  const double underflow = square(contract_.underflow(contract_.activations)) / 3;
  for (size_t start = 0; start < query.size(); start += contract_.block) {
    const auto block =
        query.subspan(start, std::min<size_t>(contract_.block, query.size() - start));
    double largest = 0;
    for (size_t i = 0; contract_.activation_levels > 0 && i < block.size(); ++i)
      largest = std::max(largest, std::abs(block[i]));
    const double of_step =
        largest == 0 ? 0 : square(scale * largest / contract_.activation_levels) / 12;
    for (size_t i = start; i < start + block.size(); ++i)
      noise[i] = static_cast<float>(of_products_ * square(scale * query[i]) + of_step + underflow);
  }
}

void WeightVariance::describe_queries(const QueryRun& run, int64_t count) {
  noise_.resize(count * size_);
  for (int64_t i = 0; i < count; ++i) describe_query(run.query(i), &noise_[i * size_]);
  from_lanes_.resize(count * op_.kv);
  multiply_rows(RowsView<float>{gains_.data(), op_.kv, size_},
                RowsView<float>{noise_.data(), count, size_}, size_, from_lanes_.data());
}

std::span<const double> WeightVariance::of_weights(int64_t index, int64_t head,
                                                   const QueryTerms& terms) {
  start_with_scores(terms, &from_lanes_[index * op_.kv], of_products_, variances_.data());
  if (op_.logit_softcap > 0)
    pass_through_cap(terms, contract_, op_.logit_softcap, sigmas_, variances_.data());
  pass_through_exp(terms, contract_, alibi_slope_error(op_.max_bias, head), sigmas_,
                   variances_.data());
  return variances_;
}

}  // namespace test_ops
