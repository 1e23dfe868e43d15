#include "tolerances/rehearsed/rehearsed_verdict.hpp"

#include <fmt/format.h>

#include <array>
#include <future>

namespace test_ops {
namespace {

/// Of one run's errors, each weighted by what its output's own variance allows.
struct ErrorShape {
  double norm = 0;
  double factor = 0;
  double offset = 0;
};

class WeightedOutputs {
 public:
  WeightedOutputs(const RehearsedOutput& output, const Values& noise)
      : output_(output), weights_(noise.size()) {
    for (size_t i = 0; i < noise.size(); ++i) {
      const double expected = output.expected[i];
      if (!std::isfinite(noise[i] + expected)) continue;
      const double variance =
          square(noise[i] / rehearsed_sigmas) + square(output.format.gap_at(expected)) / 12;
      weights_[i] = variance > 0 ? 1 / variance : 0;
      total_ += weights_[i];
      energy_ += weights_[i] * square(expected);
    }
  }

  bool has_weight() const { return energy_ > 0; }
  /// The typical size of an output.
  double size() const { return std::sqrt(energy_ / total_); }
  /// The norm of errors that are all this share of their outputs.
  double norm_of_factor() const { return std::sqrt(energy_); }

  ErrorShape shape_of(const auto& value_at) const {
    ErrorShape sums;
    for (size_t i = 0; i < weights_.size(); ++i) {
      if (weights_[i] == 0) continue;
      const double error = value_at(i) - output_.expected[i];
      sums.norm += weights_[i] * square(error);
      sums.factor += weights_[i] * error * output_.expected[i];
      sums.offset += weights_[i] * error;
    }
    return {std::sqrt(sums.norm), sums.factor / energy_, sums.offset / total_};
  }

  /// What chance does to the shape of independent errors.
  ErrorShape of_chance() const { return {1, 1 / std::sqrt(energy_), 1 / std::sqrt(total_)}; }

 private:
  const RehearsedOutput& output_;
  Values weights_;
  double total_ = 0;
  double energy_ = 0;
};

/// How far each measure of a right kernel may lie from zero.
ErrorShape shape_limits(const RehearsedOutput& output, const WeightedOutputs& weighted) {
  constexpr size_t worth_a_thread = 1 << 16;
  const auto policy =
      output.expected.size() < worth_a_thread ? std::launch::deferred : std::launch::async;
  std::array<std::future<ErrorShape>, rounded_rehearsals> started;
  for (size_t run = 0; run < started.size(); ++run) {
    started[run] = std::async(policy, [&, deviations = output.deviations[run]] {
      return weighted.shape_of(
          [&](size_t i) { return output.format.rounded(output.expected[i] + deviations[i]); });
    });
  }
  std::array<ErrorShape, rounded_rehearsals> runs;
  std::ranges::transform(started, runs.begin(), &std::future<ErrorShape>::get);
  const auto limit = [&](double ErrorShape::*measure) {
    double mean = 0;
    double largest = 0;
    for (const ErrorShape& run : runs) largest = std::max(largest, std::abs(run.*measure));
    for (const ErrorShape& run : runs) mean += run.*measure / runs.size();
    double variance = 0;
    for (const ErrorShape& run : runs) variance += square(run.*measure - mean) / runs.size();
    constexpr double sigmas = 8;
    return 2 * largest + sigmas * std::max(std::sqrt(variance), weighted.of_chance().*measure);
  };
  return {std::hypot(limit(&ErrorShape::norm), rehearsed_sigmas),
          limit(&ErrorShape::factor) + output.unseen_bias,
          limit(&ErrorShape::offset) + output.unseen_bias * weighted.size()};
}

/// Fills all but what tells whether the errors are too many, or lean one way.
Verdict verdict_of_each(const RehearsedOutput& output, const Values& noise,
                        std::span<const double> got) {
  Verdict verdict{.contract = "rehearsed", .excess = {}, .limits = {}, .limits_each_output = true};
  verdict.limits.reserve(got.size());
  verdict.excess.reserve(got.size());
  double error_energy = 0;
  double energy = 0;
  bool zero_passes = true;
  for (size_t i = 0; i < got.size(); ++i) {
    const double expected = output.expected[i];
    const double limit = noise[i] + output.format.gap_at(std::abs(expected) + noise[i]) / 2;
    // A function that is undefined there leaves the kernel free.
    const bool is_free = std::isnan(expected) || noise[i] == INFINITY;
    const double error = is_free || got[i] == expected ? 0 : std::abs(got[i] - expected);
    const double excess = error == 0 ? 0 : std::isfinite(error) ? error / limit : INFINITY;
    verdict.limits.push_back(limit);
    verdict.excess.push_back(static_cast<float>(std::min(excess, 1e38)));
    if (verdict.excess[i] > verdict.excess[verdict.worst]) verdict.worst = static_cast<int64_t>(i);
    verdict.unlimited += is_free ? 1 : 0;
    if (!std::isfinite(error)) verdict.result = Verdict::Result::non_finite;
    if (is_free || !std::isfinite(error + expected)) continue;
    error_energy += square(error);
    energy += square(expected);
    zero_passes = zero_passes && std::abs(expected) <= limit;
  }
  verdict.nmse = error_energy == 0 ? 0 : energy > 0 ? error_energy / energy : NAN;
  if (verdict.failed()) return verdict;
  if (verdict.excess[verdict.worst] > 1) {
    verdict.result = Verdict::Result::mismatch;
  } else if (2 * verdict.unlimited > std::ssize(got) || (zero_passes && energy > 0)) {
    verdict.result = Verdict::Result::inconclusive;
  }
  return verdict;
}

}  // namespace

RehearsedVerdict judge_rehearsed(const RehearsedOutput& output, std::span<const double> got) {
  const Values noise = noise_limits(output);
  RehearsedVerdict found{verdict_of_each(output, noise, got)};
  Verdict& verdict = found.verdict;
  const WeightedOutputs weighted(output, noise);
  if (output.format.epsilon == 0 || !weighted.has_weight() ||
      verdict.result == Verdict::Result::non_finite)
    return found;
  const ErrorShape limits = shape_limits(output, weighted);
  const ErrorShape shape = weighted.shape_of([&](size_t i) { return got[i]; });
  found.resolution = std::min(limits.factor, limits.norm / weighted.norm_of_factor());
  // The NMSE at which errors like these would fail.
  verdict.threshold = shape.norm > 0 ? verdict.nmse * square(limits.norm / shape.norm)
                                     : square(limits.norm / weighted.norm_of_factor());
  // Many wrong outputs have a common factor and a common offset by chance.
  const double of_factor = std::abs(shape.factor) / limits.factor;
  const double of_offset = std::abs(shape.offset) / limits.offset;
  const double stray = std::max(1.0, shape.norm / limits.norm);
  const bool is_mostly_factor =
      2 * square(shape.factor * weighted.norm_of_factor()) > square(shape.norm);
  if (of_factor > (is_mostly_factor ? 1 : stray) && of_factor >= of_offset) {
    found.shared_error = fmt::format(
        "the outputs are too {} by a common factor of {:.7g}, where rounding explains "
        "{:.1e}",
        shape.factor > 0 ? "large" : "small", 1 + shape.factor, limits.factor);
  } else if (of_offset > stray) {
    found.shared_error =
        fmt::format("the outputs have a common offset of {:.3g}, where rounding explains {:.1e}",
                    shape.offset, limits.offset);
  }
  if (shape.norm > limits.norm || !found.shared_error.empty())
    verdict.result = Verdict::Result::mismatch;
  return found;
}

}  // namespace test_ops
