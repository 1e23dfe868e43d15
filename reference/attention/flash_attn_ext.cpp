#include "reference/attention/flash_attn_ext.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/data/row_draws.hpp"
#include "reference/reduction/soft_max.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED void add_multiple(double weight, std::span<const float> value, double* sums) {
  for (size_t i = 0; i < value.size(); ++i) sums[i] += weight * value[i];
}

TEST_OPS_VECTORIZED double dot_in_lanes(std::span<const float> a, std::span<const float> b) {
  std::array<double, 8> lanes{};
  size_t i = 0;
  for (; i + lanes.size() <= a.size(); i += lanes.size()) {
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] += double{a[i + lane]} * b[i + lane];
  }
  for (; i < a.size(); ++i) lanes[0] += double{a[i]} * b[i];
  return std::reduce(lanes.begin(), lanes.end());
}

}  // namespace

double dot_product(std::span<const float> a, std::span<const float> b) {
  return dot_in_lanes(a, b);
}

AttentionRow::AttentionRow(const FlashAttnExt& op, const Sample& sample)
    : query(op.key_size()),
      scores(op.kv),
      capped(op.kv),
      bias(op.kv),
      weights(op.kv),
      op_(op),
      sample_(sample),
      value_size_(op.value_size()),
      keys_(op.kv * op.key_size()),
      values_(op.kv * value_size_),
      mask_(op.kv),
      sinks_(op.heads(), masked) {
  if (op.sinks) sample.codecs.read_row(sample.input(FlashAttnExt::sink_values), 0, sinks_);
}

bool AttentionRow::read(int64_t row) {
  const Codecs& codecs = sample_.codecs;
  const bool new_cache = std::exchange(cache_, op_.cache_of(row)) != op_.cache_of(row);
  for (int64_t j = 0; new_cache && j < op_.kv; ++j) {
    codecs.read_row(sample_.input(FlashAttnExt::keys), cache_ * op_.kv + j,
                    std::span(keys_).subspan(j * query.size(), query.size()));
    codecs.read_row(sample_.input(FlashAttnExt::values), cache_ * op_.kv + j,
                    std::span(values_).subspan(j * value_size_, value_size_));
  }
  codecs.read_row(sample_.input(FlashAttnExt::queries), row, query);
  if (op_.mask) codecs.read_row(sample_.input(FlashAttnExt::mask_values), op_.mask_row(row), mask_);

  const double slope = alibi_slope(op_.max_bias, op_.head_of(row), op_.heads());
  const double scale = op_.scale();
  const double cap = op_.logit_softcap;
  maximum = sink = sinks_[op_.head_of(row)];
  for (int64_t j = 0; j < op_.kv; ++j) {
    scores[j] = scale * dot_product(query, key(j));
    capped[j] = cap == 0 ? scores[j] : cap * std::tanh(scores[j] / cap);
    bias[j] = slope * mask_[j];
    maximum = std::max(maximum, capped[j] + bias[j]);
  }
  // With nothing unmasked, every weight is zero.
  if (std::isinf(maximum)) maximum = 0;
  denominator = std::exp(sink - maximum);
  for (int64_t j = 0; j < op_.kv; ++j) {
    weights[j] = bias[j] == -INFINITY ? 0 : std::exp(capped[j] + bias[j] - maximum);
    denominator += weights[j];
  }
  denominator = std::max(denominator, 1.0);
  for (double& weight : weights) weight /= denominator;
  return new_cache;
}

Values reference(const FlashAttnExt& op, const Sample& sample, ReferenceMode /*mode*/) {
  Values out(sample.operands.output().elements());
  AttentionRow attention(op, sample);
  for (int64_t row = 0; row < op.query_rows(); ++row) {
    attention.read(row);
    double* sums = &out[op.output_row(row) * op.value_size()];
    for (int64_t j = 0; j < op.kv; ++j)
      add_multiple(attention.weights[j], attention.value(j), sums);
  }
  return out;
}

}  // namespace test_ops
