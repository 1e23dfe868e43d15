#include "tolerances/rehearsed/rehearsals.hpp"

#include <bit>

#include "tolerances/limits.hpp"

namespace test_ops {
namespace {

Values variances_of(const RehearsedOutput& output) {
  Values variances(output.expected.size());
  for (const auto& run : std::span(output.deviations).first(rounded_rehearsals - 1)) {
    for (size_t i = 0; i < run.size(); ++i) variances[i] += square(run[i]) / rounded_rehearsals;
  }
  // Only this one has had its last rounding, and only it shows what a step does within.
  const std::span own = output.deviations[rounded_rehearsals - 1];
  for (size_t i = 0; i < own.size(); ++i) {
    const double beyond = std::abs(own[i]) - output.format.gap_at(output.expected[i]) / 2;
    variances[i] += beyond < 0 || own[i] == 0 ? 0 : square(beyond) / 4;
  }
  return variances;
}

/// A few rehearsals may all come out small by chance. So an output is given at least the variance
/// that is usual for its row and its column, and for its size.
void pool_variances(const RehearsedOutput& output, Values& variances) {
  const size_t length = output.length;
  const size_t rows = variances.size() / length;
  Values of_rows(rows);
  Values of_columns(length);
  double total = 0;
  double energy = 0;
  for (size_t row = 0, i = 0; row < rows; ++row) {
    for (size_t column = 0; column < length; ++column, ++i) {
      if (!std::isfinite(variances[i] + output.expected[i])) continue;
      of_rows[row] += variances[i];
      of_columns[column] += variances[i];
      energy += square(output.expected[i]);
    }
    total += of_rows[row];
  }
  if (total == 0) return;
  constexpr size_t fewest_to_pool = 8;
  if (length < fewest_to_pool) of_rows.assign(rows, total / static_cast<double>(rows));
  if (rows < fewest_to_pool) of_columns.assign(length, total / static_cast<double>(length));
  const double relative = total / std::max(energy, total);
  for (size_t row = 0, i = 0; row < rows; ++row) {
    for (size_t column = 0; column < length; ++column, ++i) {
      if (!std::isfinite(variances[i] + output.expected[i])) continue;
      variances[i] = std::max({variances[i], of_rows[row] / total * of_columns[column],
                               relative * square(output.expected[i])});
    }
  }
}

/// Opposite noise moves a smooth function by opposite amounts.
double limit_beside_jump(const RehearsedOutput& output, size_t index, double limit) {
  if (output.deviations.size() == rounded_rehearsals) return limit;
  const double up = output.deviations[rounded_rehearsals][index];
  const double down = output.deviations[rounded_rehearsals + 1][index];
  const double larger = std::max(std::abs(up), std::abs(down));
  if (output.format.is_index) return larger > 0 ? INFINITY : limit;
  const bool jumps = output.format.epsilon == 0 || std::abs(up + down) > larger / 2;
  return jumps && larger > limit ? 4 * larger : limit;
}

}  // namespace

double StoredFormat::gap_at(double value) const {
  constexpr uint64_t exponent_bits = uint64_t{0x7FF} << 52;
  const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & exponent_bits);
  return epsilon * std::max(power, smallest_normal);
}

double StoredFormat::rounded(double value) const {
  return epsilon == 0 ? value : std::rint(value / gap_at(value)) * gap_at(value);
}

Values noise_limits(const RehearsedOutput& output) {
  Values limits = variances_of(output);
  if (output.format.epsilon > 0) pool_variances(output, limits);
  // Kernels may flush what lies below the range of f32.
  const double flushed = output.format.epsilon > 0 ? 0x1p-120 : 0;
  for (size_t i = 0; i < limits.size(); ++i) {
    const bool is_unbounded = std::isnan(limits[i]) || (output.format.is_index && limits[i] > 0);
    const double limit = is_unbounded ? INFINITY : rehearsed_sigmas * std::sqrt(limits[i]);
    limits[i] = limit_beside_jump(output, i, limit + flushed);
    const bool may_overflow = std::isfinite(output.expected[i]) && output.format.epsilon > 0 &&
                              std::abs(output.expected[i]) > output.format.largest;
    if (may_overflow) limits[i] = INFINITY;
  }
  return limits;
}

}  // namespace test_ops
