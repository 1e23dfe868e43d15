#pragma once

#include "ops/attention/flash_attn_ext.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Always in double.
Values reference(const FlashAttnExt& op, const Sample& sample, ReferenceMode mode);

/// Whether plain loops agree with what BLAS gave for one output.
bool confirms(const FlashAttnExt& op, const Sample& sample, int64_t index, double value);

/// Calls `action(first_row, count)` for runs of queries that share a cache.
template <typename Action>
void for_each_query_run(const FlashAttnExt& op, Action action) {
  const int64_t sharers = op.nb * op.nr23[0];
  for (int64_t start = 0; start < op.query_rows(); start += sharers) {
    for (int64_t first = 0; first < sharers; first += op.query_run())
      action(start + first, std::min(op.query_run(), sharers - first));
  }
}

/// The soft-max of one query.
struct QueryTerms {
  // For each key.
  /// scale * q . k
  std::span<const double> scores;
  /// The same after the soft cap.
  std::span<const double> capped;
  std::span<const double> bias;
  std::span<const double> weights;

  /// Minus infinity without sinks.
  double sink = 0;
  /// Of the logits and the sink.
  double maximum = 0;
  /// The sum of exp(logit - maximum), the sink's included.
  double denominator = 0;
};

/// The attention of a run of queries. The buffers are reused from run to run.
class QueryRun {
 public:
  QueryRun(const FlashAttnExt& op, const Sample& sample, ReferenceMode mode);
  /// Returns whether its keys and values differ from the last run's.
  bool read(int64_t first_row, int64_t count);
  /// Finds the weights of one of its queries. The result holds until the next call.
  QueryTerms weigh(int64_t index);
  /// Once all its queries are weighed, writes their rows of the op's output.
  void write_outputs(Values& outputs);

  std::span<const double> query(int64_t index) const { return row_of(queries_, key_size_, index); }
  std::span<const double> key(int64_t index) const { return row_of(keys_, key_size_, index); }
  std::span<const double> value(int64_t index) const { return row_of(values_, value_size_, index); }
  const Values& values() const { return values_; }

 private:
  static std::span<const double> row_of(const Values& rows, int64_t length, int64_t index) {
    return std::span(rows).subspan(index * length, length);
  }
  /// `row_at(i)` is the row of the input that comes at index i.
  template <typename RowAt>
  void read_rows(size_t input, int64_t count, RowAt row_at, Values& rows);

  const FlashAttnExt& op_;
  const Sample& sample_;
  bool uses_blas_;
  int64_t key_size_;
  int64_t value_size_;
  int64_t cache_ = -1;
  int64_t first_row_ = 0;
  int64_t count_ = 0;
  std::vector<float> decoded_;
  std::vector<float> mask_;
  std::vector<float> sinks_;
  Values queries_, keys_, values_;
  /// For each query and key: the dot product, and then the weight.
  Values pairs_;
  Values scores_, capped_, bias_, sums_;
};

}  // namespace test_ops
