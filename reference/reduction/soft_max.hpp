#pragma once

#include "ops/reduction/soft_max.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Always in double.
Values reference(const SoftMax& op, const Sample& sample, ReferenceMode mode);

double alibi_slope(double max_bias, int64_t head, int64_t heads);

/// The terms of one row's logits. The buffers are reused from row to row.
class LogitRow {
 public:
  LogitRow(const SoftMax& op, const Sample& sample);
  void read(int64_t row);
  /// Its outputs; zeros if all its logits are masked.
  void find_weights(std::span<double> weights) const;

  double input(int64_t lane) const { return x_[lane]; }
  double scaled(int64_t lane) const { return static_cast<double>(op_.scale) * x_[lane]; }
  double bias(int64_t lane) const { return slope_ * mask_[lane]; }
  double logit(int64_t lane) const { return scaled(lane) + bias(lane); }
  /// Minus infinity without sinks.
  double sink() const { return sink_; }
  /// Of the logits and the sink.
  double maximum() const { return maximum_; }

 private:
  const SoftMax& op_;
  const Sample& sample_;
  std::vector<float> x_;
  std::vector<float> mask_;
  std::vector<float> sinks_;
  double slope_ = 1;
  double sink_ = 0;
  double maximum_ = 0;
};

}  // namespace test_ops
