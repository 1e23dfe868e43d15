#include "tolerances/comparing/error_totals.hpp"

#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED double sum_finite_squares(std::span<const double> values) {
  return sum_in_lanes(values.size(), [&](size_t i) {
    return std::abs(values[i]) < INFINITY ? square(values[i]) : 0;
  });
}

/// What a run of outputs adds up to, if all are finite and within their limits.
struct OrdinaryRun {
  double error_energy;
  bool zero_within;
};

TEST_OPS_VECTORIZED std::optional<OrdinaryRun> sum_if_ordinary(const double* got,
                                                               const double* expected,
                                                               const double* limits, size_t count,
                                                               bool bit_for_bit) {
  const uint64_t sign_bit = bit_for_bit ? uint64_t{1} << 63 : 0;
  uint64_t unusual = 0;
  uint64_t above_limits = 0;
  for (size_t i = 0; i < count; ++i) {
    unusual |= std::abs(got[i] - expected[i]) <= limits[i] ? 0 : 1;
    unusual |= limits[i] < INFINITY ? 0 : 1;
    unusual |= (std::bit_cast<uint64_t>(got[i]) ^ std::bit_cast<uint64_t>(expected[i])) & sign_bit;
    above_limits |= std::abs(expected[i]) <= limits[i] ? 0 : 1;
  }
  const double squares =
      sum_in_lanes(count, [&](size_t i) { return square(got[i] - expected[i]); });
  if (unusual != 0 || !std::isfinite(squares)) return std::nullopt;
  return OrdinaryRun{squares, above_limits == 0};
}

}  // namespace

double finite_energy(std::span<const double> values) {
  return sum_finite_squares(values);
}

double difference(double got, double expected, const Limits& limits, size_t index) {
  constexpr double least_difference = 1e-46;
  if (got == expected)
    return limits.bit_for_bit && std::signbit(got) != std::signbit(expected) ? least_difference : 0;
  if (std::isnan(got) && std::isnan(expected)) return 0;
  const double limit = limits.element.empty() ? 0 : limits.element[index];
  const bool is_allowed =
      limit == no_limit ? !std::isnan(got) : limit < 0 && (expected > 0 ? got : -got) >= -limit;
  return is_allowed ? 0 : std::abs(got - expected);
}

void ErrorTotals::add_each(const Values& got, const Values& expected, const Limits& limits,
                           size_t first, size_t count) {
  for (size_t i = first; i < first + count; ++i) {
    const double error = difference(got[i], expected[i], limits, i);
    if (!std::isfinite(error)) {
      non_finite_ = true;
      continue;
    }
    error_energy_ += square(error);
    if (limits.element.empty()) continue;
    if (!is_limited(limits.element[i])) {
      unlimited_ += got[i] == expected[i] ? 0 : 1;
      continue;
    }
    within_ = within_ && error <= std::max(limits.element[i], 0.0);
    zero_within_ = zero_within_ && std::abs(expected[i]) <= limits.element[i];
  }
}

void ErrorTotals::find_finest(std::span<const double> expected, std::span<const double> limits) {
  for (size_t i = 0; i < limits.size() && finest_ > usual_resolution; ++i) {
    if (limits[i] >= 0 && limits[i] < finest_ * std::abs(expected[i]))
      finest_ = limits[i] / std::abs(expected[i]);
  }
}

void ErrorTotals::add(const Values& got, const Values& expected, const Limits& limits) {
  allowed_energy_ += limits.energy;
  typical_energy_ += limits.typical_energy;
  find_finest(expected, limits.element);
  constexpr size_t run = 1024;
  for (size_t first = 0; first < got.size(); first += run) {
    const size_t count = std::min(run, got.size() - first);
    energy_ += finite_energy(std::span(expected).subspan(first, count));
    const auto ordinary = limits.element.empty()
                              ? std::nullopt
                              : sum_if_ordinary(&got[first], &expected[first],
                                                &limits.element[first], count, limits.bit_for_bit);
    if (ordinary) {
      error_energy_ += ordinary->error_energy;
      zero_within_ = zero_within_ && ordinary->zero_within;
    } else {
      add_each(got, expected, limits, first, count);
    }
  }
}

Verdict ErrorTotals::verdict() const {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  Verdict verdict;
  verdict.nmse = error_energy_ == 0 ? 0 : energy_ > 0 ? error_energy_ / energy_ : undefined;
  verdict.threshold = energy_ > 0 ? allowed_energy_ / energy_ : 0;
  verdict.typical = energy_ > 0 ? typical_energy_ / energy_ : 0;
  const double resolution = std::min(finest_, std::sqrt(verdict.threshold));
  if (resolution > usual_resolution && resolution < INFINITY) verdict.resolution = resolution;
  if (non_finite_) {
    verdict.result = Verdict::Result::non_finite;
    verdict.nmse = undefined;
  } else if (!within_ || !(error_energy_ <= allowed_energy_)) {
    verdict.result = Verdict::Result::mismatch;
  } else if (unlimited_ > 0 || (energy_ > 0 && energy_ <= allowed_energy_ && zero_within_)) {
    verdict.unlimited = unlimited_;
    verdict.result = Verdict::Result::inconclusive;
  }
  return verdict;
}

}  // namespace test_ops
