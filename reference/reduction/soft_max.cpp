#include "reference/reduction/soft_max.hpp"

#include <bit>
#include <cmath>
#include <limits>

namespace test_ops {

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
  maximum_ = sink_;
  for (int64_t lane = 0; lane < op_.ne[0]; ++lane) maximum_ = std::max(maximum_, logit(lane));
}

Values reference(const SoftMax& op, const Sample& sample, ReferenceMode /*mode*/) {
  const int64_t lanes = op.ne[0];
  Values out(sample.operands.output().elements());
  LogitRow logits(op, sample);
  for (int64_t row = 0; row < sample.operands.output().rows(); ++row) {
    logits.read(row);
    if (std::isinf(logits.maximum())) continue;
    double* p = &out[row * lanes];
    double sum = std::exp(logits.sink() - logits.maximum());
    for (int64_t lane = 0; lane < lanes; ++lane) {
      p[lane] = std::exp(logits.logit(lane) - logits.maximum());
      sum += p[lane];
    }
    for (int64_t lane = 0; lane < lanes; ++lane) p[lane] /= sum;
  }
  return out;
}

}  // namespace test_ops
