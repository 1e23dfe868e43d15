#include "reference/reduction/soft_max.hpp"

#include <bit>
#include <cmath>
#include <limits>

#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED void normalize_exponentials(std::span<double> values, double other_term) {
  for (double& value : values) value = exp_of_negative(value);
  const double sum = other_term + sum_in_lanes(values.size(), [&](size_t i) { return values[i]; });
  for (double& value : values) value /= sum;
}

}  // namespace

double alibi_slope(double max_bias, int64_t head, int64_t heads) {
  const auto whole = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(heads)));
  // Heads past the largest power of two take the slopes halfway between the first ones.
  const double step =
      head < whole ? static_cast<double>(head + 1) : static_cast<double>(head - whole) + 0.5;
  return std::exp2(-max_bias * step / static_cast<double>(whole));
}

LogitRow::LogitRow(const SoftMax& op, const Sample& sample)
    : op_(op),
      sample_(sample),
      x_(op.ne[0]),
      mask_(op.ne[0]),
      sinks_(op.heads(), -std::numeric_limits<float>::infinity()) {
  if (op.sinks) sample.codecs.read_row(sample.input(SoftMax::sink_values), 0, sinks_);
}

void LogitRow::read(int64_t row) {
  sample_.codecs.read_row(sample_.input(SoftMax::logits), row, x_);
  if (op_.mask) {
    sample_.codecs.read_row(sample_.input(SoftMax::mask_values), op_.mask_row(row), mask_);
  }
  slope_ = alibi_slope(op_.max_bias, op_.head_of(row), op_.heads());
  sink_ = sinks_[op_.head_of(row)];
  maximum_ = largest_in_lanes(x_.size(), sink_,
                              [&](size_t lane) { return logit(static_cast<int64_t>(lane)); });
}

void LogitRow::find_weights(std::span<double> weights) const {
  if (std::isinf(maximum_)) {
    std::ranges::fill(weights, 0);
    return;
  }
  for (size_t lane = 0; lane < weights.size(); ++lane)
    weights[lane] = logit(static_cast<int64_t>(lane)) - maximum_;
  normalize_exponentials(weights, std::exp(sink_ - maximum_));
}

Values reference(const SoftMax& op, const Sample& sample, ReferenceMode /*mode*/) {
  Values out(sample.operands.output().elements());
  LogitRow logits(op, sample);
  for (int64_t row = 0; row < sample.operands.output().rows(); ++row) {
    logits.read(row);
    logits.find_weights(std::span(out).subspan(row * op.ne[0], op.ne[0]));
  }
  return out;
}

}  // namespace test_ops
