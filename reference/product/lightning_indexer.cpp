// For each query and key: the mask, plus the weighted sum over the heads of the positive scores.
#include "reference/families.hpp"
#include "reference/product/multiply.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

/// A Sum of rounded products for each of some keys, laid out for a loop that vectorizes.
class KeySums {
 public:
  static constexpr int64_t most = 128;

  TEST_OPS_VECTORIZED void add(double weight, int64_t keys, const double* __restrict scores,
                               const double* __restrict limits) {
    for (int64_t key = 0; key < keys; ++key) {
      const auto term = [&](double score) { return score > 0 && weight != 0 ? weight * score : 0; };
      const double one_end = term(scores[key] - limits[key]);
      const double other_end = term(scores[key] + limits[key]);
      const double size = std::abs(other_end);
      values_[key] += term(scores[key]);
      lows_[key] += weight < 0 ? other_end : one_end;
      highs_[key] += weight < 0 ? one_end : other_end;
      sizes_[key] += size;
      largest_[key] = size > largest_[key] ? size : largest_[key];
      terms_[key] += scores[key] + limits[key] > 0 ? 1 : 0;
    }
  }

  Bounded total(int64_t key, const Rounding* rounding) const {
    const Bounded sum(values_[key], lows_[key], highs_[key], rounding);
    if (rounding == nullptr || sizes_[key] == 0) return sum;
    const FloatFormat& format = rounding->arithmetic;
    const double growth = 1 + format.worst_error();
    if (largest_[key] * growth > format.largest())
      return rounded({sum.value, -INFINITY, INFINITY, rounding});
    const auto terms = static_cast<int64_t>(terms_[key]);
    const double of_additions = terms == 1 ? 0 : rounding->sum_error(terms) * growth;
    return rounded(widened(sum, 0,
                           (format.worst_error() + of_additions) * sizes_[key] +
                               terms_[key] * rounding->underflow(format)));
  }

 private:
  std::array<double, most> values_{}, lows_{}, highs_{}, sizes_{}, largest_{}, terms_{};
};

void lightning_indexer(const Evaluation& at) {
  const auto [keys, queries, one, streams] = at.output.shape;
  const int64_t heads = at.inputs[0].shape()[1];
  // Each product decodes the keys again, and its scores should stay in the processor's cache.
  const int64_t run = std::max<int64_t>((1 << 16) / (keys * heads), 1);
  LimitedProduct scores;
  BoundedRow weights;
  BoundedRow out;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const int64_t stream = row / queries;
    const int64_t query = row % queries;
    if (query % run == 0) {
      scores = limited_product(
          at, rows_of(at.inputs[1].tensor(), stream * keys, keys),
          rows_of(at.inputs[0].tensor(), row * heads, std::min(run, queries - query) * heads));
    }
    at.inputs[2].read_exactly(row, weights);
    at.inputs[3].read_exactly(stream % at.inputs[3].shape()[3] * queries + query, out);
    for (int64_t first = 0; first < keys; first += KeySums::most) {
      const int64_t count = std::min(KeySums::most, keys - first);
      KeySums sums;
      for (int64_t head = 0; head < heads; ++head) {
        const int64_t start = (query % run * heads + head) * keys + first;
        sums.add(weights[head].value, count, &scores.values[start], &scores.limits[start]);
      }
      for (int64_t key = 0; key < count; ++key)
        out[first + key] = sums.total(key, at.rounding) + out[first + key];
    }
    at.write(row, out);
  }
}

}  // namespace

Formulas indexer_formulas() {
  return {{&ops::lightning_indexer, lightning_indexer}};
}

}  // namespace test_ops
