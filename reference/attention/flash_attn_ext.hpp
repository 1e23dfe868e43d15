#pragma once

#include "ops/attention/flash_attn_ext.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Always in double, with plain loops over the whole context.
Values reference(const FlashAttnExt& op, const Sample& sample, ReferenceMode mode);

/// The terms of one query's attention. The buffers are reused from row to row.
class AttentionRow {
 public:
  AttentionRow(const FlashAttnExt& op, const Sample& sample);
  /// Returns whether its keys and values differ from the last row's.
  bool read(int64_t row);

  std::span<const float> key(int64_t index) const {
    return std::span(keys_).subspan(index * query.size(), query.size());
  }
  std::span<const float> value(int64_t index) const {
    return std::span(values_).subspan(index * value_size_, value_size_);
  }

  std::vector<float> query;
  // For each key.
  /// scale * q . k
  Values scores;
  /// The same after the soft cap.
  Values capped;
  Values bias;
  Values weights;

  /// Minus infinity without sinks.
  double sink = 0;
  /// Of the logits and the sink.
  double maximum = 0;
  /// The sum of exp(logit - maximum), the sink's included.
  double denominator = 0;

 private:
  const FlashAttnExt& op_;
  const Sample& sample_;
  int64_t value_size_;
  int64_t cache_ = -1;
  std::vector<float> keys_;
  std::vector<float> values_;
  std::vector<float> mask_;
  std::vector<float> sinks_;
};

/// In double.
double dot_product(std::span<const float> a, std::span<const float> b);

}  // namespace test_ops
