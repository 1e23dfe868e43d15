#include "tolerances/attention/stalled_sum.hpp"

#include <cmath>

#include "seeds/vectorized.hpp"

namespace test_ops {

TEST_OPS_VECTORIZED Values drift_of_stalled_sum(std::span<const double> weights,
                                                const Values& values, double unit) {
  // Larger terms round up as often as down, unless they repeat.
  constexpr double stalling_units = 8;
  const size_t lanes = values.size() / weights.size();
  Values sum(lanes);
  Values last_term(lanes);
  Values drift(lanes);
  Values lowest(lanes);
  Values highest(lanes);
  for (size_t key = 0; key < weights.size(); ++key) {
    for (size_t i = 0; i < lanes; ++i) {
      const double term = weights[key] * values[key * lanes + i];
      const double rounding = unit * std::abs(sum[i]);
      const double error = std::copysign(std::min(std::abs(term), rounding), term);
      const bool leans =
          std::abs(term) < stalling_units * rounding || std::abs(term - last_term[i]) < rounding;
      drift[i] += leans ? error : 0;
      last_term[i] = term;
      sum[i] += term;
      lowest[i] = std::min(lowest[i], drift[i]);
      highest[i] = std::max(highest[i], drift[i]);
    }
  }
  // A kernel may stall on any stretch of the keys.
  for (size_t i = 0; i < lanes; ++i) highest[i] -= lowest[i];
  return highest;
}

}  // namespace test_ops
