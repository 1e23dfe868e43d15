#include "tolerances/attention/covariance.hpp"

#include "reference/blas.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {
namespace {

/// A row for each lane, with the values that these keys have there.
Values lanes_of_keys(const QueryRun& run, std::span<const int64_t> keys) {
  // A cache line of each row at a time.
  constexpr size_t tile = 8;
  const size_t lanes = run.key(0).size();
  Values rows(lanes * keys.size());
  for (size_t first = 0; first < keys.size(); first += tile) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      for (size_t j = first; j < std::min(first + tile, keys.size()); ++j)
        rows[lane * keys.size() + j] = run.key(keys[j])[lane];
    }
  }
  return rows;
}

}  // namespace

Values variance_of_covarying_keys(const QueryRun& run, const QueryTerms& terms,
                                  std::span<const float> query_noise, double soft_cap) {
  const int64_t key_size = std::ssize(query_noise);
  const int64_t value_size = std::ssize(run.value(0));
  const auto weight = [&](int64_t j) {
    return terms.weights[j] * (soft_cap > 0 ? 1 - square(terms.capped[j] / soft_cap) : 1);
  };
  // The sum over single keys covers those that are too light to add up.
  std::vector<int64_t> heavy;
  for (int64_t j = 0; j < std::ssize(terms.weights); ++j) {
    if (weight(j) >= 0x1p-40) heavy.push_back(j);
  }
  Values variances(value_size);
  const int64_t count = std::ssize(heavy);
  if (count == 0) return variances;

  Values out(value_size);
  mix_rows({terms.weights.data(), 1, std::ssize(terms.weights)}, run.values(), out.data());
  Values deviations(count * value_size);
  for (int64_t j = 0; j < count; ++j) {
    const double own = weight(heavy[j]);
    for (int64_t i = 0; i < value_size; ++i)
      deviations[j * value_size + i] = own * (run.value(heavy[j])[i] - out[i]);
  }
  const Values keys = lanes_of_keys(run, heavy);
  Values covariance(key_size * value_size);
  mix_rows({keys.data(), key_size, count}, deviations, covariance.data());
  for (int64_t lane = 0; lane < key_size; ++lane) {
    for (int64_t i = 0; i < value_size; ++i)
      variances[i] += query_noise[lane] * square(covariance[lane * value_size + i]);
  }
  return variances;
}

}  // namespace test_ops
