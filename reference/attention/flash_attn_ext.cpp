#include "reference/attention/flash_attn_ext.hpp"

#include <numeric>
#include <utility>

#include "ops/data/row_draws.hpp"
#include "reference/blas.hpp"
#include "reference/reduction/alibi.hpp"
#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED void scale_into(double factor, std::span<const float> from, double* to) {
  for (size_t i = 0; i < from.size(); ++i) to[i] = factor * from[i];
}

TEST_OPS_VECTORIZED void find_scores(double scale, double cap, std::span<const double> dots,
                                     double* __restrict scores, double* __restrict capped) {
  for (size_t j = 0; j < dots.size(); ++j) scores[j] = scale * dots[j];
  if (cap == 0) return;
  const double inverse = 1 / cap;
  for (size_t j = 0; j < dots.size(); ++j) capped[j] = cap * vector_tanh(scores[j] * inverse);
}

TEST_OPS_VECTORIZED void find_weights(QueryTerms& terms, double* __restrict weights) {
  const size_t count = terms.capped.size();
  const double* capped = terms.capped.data();
  const double* bias = terms.bias.data();
  double maximum =
      largest_in_lanes(count, terms.sink, [&](size_t j) { return capped[j] + bias[j]; });
  // With nothing unmasked, every weight is zero.
  if (std::isinf(maximum)) maximum = 0;
  for (size_t j = 0; j < count; ++j) {
    const double weight = exp_of_negative(capped[j] + bias[j] - maximum);
    weights[j] = bias[j] == -INFINITY ? 0 : weight;
  }
  const double sum = sum_in_lanes(count, [&](size_t j) { return weights[j]; });
  terms.maximum = maximum;
  terms.denominator = std::max(sum + std::exp(terms.sink - maximum), 1.0);
  const double inverse = 1 / terms.denominator;
  for (size_t j = 0; j < count; ++j) weights[j] *= inverse;
}

}  // namespace

QueryRun::QueryRun(const FlashAttnExt& op, const Sample& sample, ReferenceMode mode)
    : op_(op),
      sample_(sample),
      uses_blas_(mode != ReferenceMode::plain_loops),
      key_size_(op.key_size()),
      value_size_(op.value_size()),
      mask_(op.kv),
      sinks_(op.heads(), masked),
      scores_(op.kv),
      capped_(op.kv),
      bias_(op.kv) {
  if (op.sinks) sample.codecs.read_row(sample.input(FlashAttnExt::sink_values), 0, sinks_);
}

template <typename RowAt>
void QueryRun::read_rows(size_t input, int64_t count, RowAt row_at, Values& rows) {
  const Tensor& tensor = sample_.input(input);
  decoded_.resize(tensor.shape[0]);
  rows.resize(count * tensor.shape[0]);
  for (int64_t i = 0; i < count; ++i) {
    sample_.codecs.read_row(tensor, row_at(i), decoded_);
    scale_into(1, decoded_, &rows[i * tensor.shape[0]]);
  }
}

bool QueryRun::read(int64_t first_row, int64_t count) {
  first_row_ = first_row;
  count_ = count;
  const bool new_cache = std::exchange(cache_, op_.cache_of(first_row)) != op_.cache_of(first_row);
  if (new_cache) {
    const auto key_row = [&](int64_t column) { return op_.key_row(sample_, cache_, column); };
    read_rows(FlashAttnExt::keys, op_.kv, key_row, keys_);
    read_rows(FlashAttnExt::values, op_.kv, key_row, values_);
  }
  read_rows(
      FlashAttnExt::queries, count, [&](int64_t i) { return first_row + i; }, queries_);
  pairs_.resize(count * op_.kv);
  if (uses_blas_) {
    multiply_rows(RowsView<double>{keys_.data(), op_.kv, key_size_},
                  RowsView<double>{queries_.data(), count, key_size_}, key_size_, pairs_.data());
    return new_cache;
  }
  for (int64_t i = 0; i < count * op_.kv; ++i) {
    const auto own = query(i / op_.kv);
    pairs_[i] = std::inner_product(own.begin(), own.end(), key(i % op_.kv).begin(), 0.0);
  }
  return new_cache;
}

QueryTerms QueryRun::weigh(int64_t index) {
  const int64_t row = first_row_ + index;
  if (op_.mask) {
    sample_.codecs.read_row(sample_.input(FlashAttnExt::mask_values), op_.mask_row(row), mask_);
    scale_into(alibi_slope(op_.max_bias, op_.head_of(row), op_.heads()), mask_, bias_.data());
  }
  const auto own = std::span(pairs_).subspan(index * op_.kv, op_.kv);
  find_scores(op_.scale(), op_.logit_softcap, own, scores_.data(), capped_.data());
  QueryTerms terms{scores_, op_.logit_softcap == 0 ? scores_ : capped_, bias_, own,
                   sinks_[op_.head_of(row)]};
  find_weights(terms, own.data());
  return terms;
}

void QueryRun::write_outputs(Values& outputs) {
  sums_.assign(count_ * value_size_, 0);
  if (uses_blas_) mix_rows({pairs_.data(), count_, op_.kv}, values_, sums_.data());
  for (int64_t i = 0; !uses_blas_ && i < count_ * op_.kv; ++i) {
    for (int64_t lane = 0; lane < value_size_; ++lane)
      sums_[i / op_.kv * value_size_ + lane] += pairs_[i] * value(i % op_.kv)[lane];
  }
  for (int64_t i = 0; i < count_; ++i)
    std::copy_n(&sums_[i * value_size_], value_size_,
                &outputs[op_.output_row(first_row_ + i) * value_size_]);
}

Values reference(const FlashAttnExt& op, const Sample& sample, ReferenceMode mode) {
  Values out(sample.operands.output().elements());
  QueryRun run(op, sample, mode);
  for_each_query_run(op, [&](int64_t first_row, int64_t count) {
    run.read(first_row, count);
    for (int64_t i = 0; i < count; ++i) run.weigh(i);
    run.write_outputs(out);
  });
  return out;
}

bool confirms(const FlashAttnExt& op, const Sample& sample, int64_t index, double value) {
  const auto [lane, head, query, batch] = coordinates(sample.operands.output().shape, index);
  QueryRun run(op, sample, ReferenceMode::plain_loops);
  run.read((batch * op.heads() + head) * op.nb + query, 1);
  const QueryTerms terms = run.weigh(0);
  double sum = 0;
  double magnitude = 0;
  for (int64_t j = 0; j < op.kv; ++j) {
    sum += terms.weights[j] * run.value(j)[lane];
    magnitude += terms.weights[j] * std::abs(run.value(j)[lane]);
  }
  return !std::isfinite(sum) || std::abs(sum - value) <= 0x1p-26 * magnitude;
}

}  // namespace test_ops
