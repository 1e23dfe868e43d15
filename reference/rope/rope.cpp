#include "reference/rope/rope.hpp"

#include <algorithm>
#include <cmath>

namespace test_ops {

std::vector<Frequency> rope_frequencies(const Rope& op, const Sample& sample) {
  std::vector<float> factors(op.n_dims / 2, 1);
  if (op.ff) sample.codecs.read_row(sample.input(Rope::frequency_factors), 0, factors);
  // YaRN leaves the fast pairs unscaled, scales the slow ones, and mixes those between.
  const double first = std::max(std::floor(op.pair_that_turns(op.beta_fast)), 0.0);
  const double last =
      std::min(std::ceil(op.pair_that_turns(op.beta_slow)), static_cast<double>(op.n_dims - 1));
  std::vector<Frequency> frequencies;
  for (const double factor : factors) {
    const auto pair = static_cast<double>(frequencies.size());
    const double unscaled =
        std::pow(double{op.freq_base}, -2 * pair / static_cast<double>(op.n_dims)) / factor;
    const double kept =
        op.ef * (1 - std::clamp((pair - first) / std::max(last - first, 0.001), 0.0, 1.0));
    frequencies.push_back({unscaled, unscaled * (kept + (1 - kept) * op.fs)});
  }
  return frequencies;
}

double position_of(const Sample& sample, int64_t token) {
  return load<int32_t>(sample.input(Rope::positions).data + token * sizeof(int32_t));
}

Values reference(const Rope& op, const Sample& sample, ReferenceMode /*mode*/) {
  const Tensor& input = sample.input(Rope::values);
  const std::vector<Frequency> frequencies = rope_frequencies(op, sample);
  const double magnitude = op.af * (op.ef == 0 ? 1 : 1 - 0.1 * std::log(double{op.fs}));
  Values out(input.elements());
  std::vector<float> x(op.ne_a[0]);
  std::vector<std::pair<double, double>> turns(frequencies.size());
  for (int64_t row = 0; row < input.rows(); ++row) {
    if (row % op.ne_a[1] == 0) {
      const double position = position_of(sample, row / op.ne_a[1] % op.ne_a[2]);
      std::ranges::transform(frequencies, turns.begin(), [&](const Frequency& frequency) {
        const double angle = position * frequency.value;
        return std::pair(magnitude * std::cos(angle), magnitude * std::sin(angle));
      });
    }
    sample.codecs.read_row(input, row, x);
    double* y = &out[row * op.ne_a[0]];
    std::ranges::copy(x, y);
    for (int64_t pair = 0; pair < std::ssize(turns); ++pair) {
      const auto [a, b] = op.lanes_of(pair);
      const auto [cosine, sine] = turns[pair];
      y[a] = x[a] * cosine - x[b] * sine;
      y[b] = x[a] * sine + x[b] * cosine;
    }
  }
  return out;
}

}  // namespace test_ops
