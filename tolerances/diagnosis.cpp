#include "tolerances/diagnosis.hpp"

#include <fmt/format.h>

#include "ops/plural.hpp"

namespace test_ops {
namespace {

/// A factor or an offset, if every output would be within its limit without it.
std::optional<Region> common_change(const Values& got, const Values& expected,
                                    const Verdict& verdict) {
  constexpr size_t fewest_outputs = 4;
  if (got.size() < fewest_outputs) return std::nullopt;
  double sum = 0;
  double along_expected = 0;
  double expected_energy = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    sum += got[i] - expected[i];
    along_expected += got[i] * expected[i];
    expected_energy += square(expected[i]);
  }
  const auto explains = [&](double factor, double offset) {
    double error = 0;
    double rest = 0;
    for (size_t i = 0; i < got.size(); ++i) {
      const double left = std::abs(got[i] - factor * expected[i] - offset);
      // The changed value was rounded too.
      if (!(left <= 2 * verdict.limits[i] + 0x1p-22 * std::abs(got[i]))) return false;
      error += square(got[i] - expected[i]);
      rest += square(left);
    }
    return rest < 0.05 * error;
  };
  const double factor = along_expected / expected_energy;
  const double offset = sum / static_cast<double>(got.size());
  // Where the expected values are all alike, a factor cannot be told from an offset.
  if (explains(factor, 0) == explains(1, offset)) return std::nullopt;
  if (explains(1, offset))
    return Region{"off by one shared amount", fmt::format("a shared offset of {:.3g}", offset)};
  return factor == 0 ? Region{"zero", "all are zero"}
                     : Region{"scaled by one factor", fmt::format("all scaled by {:.7g}", factor)};
}

/// Empty if the total error is within its threshold.
std::string failed_check(double got, double expected, const Verdict& verdict) {
  if (verdict.result == Verdict::Result::non_finite) {
    return std::isfinite(expected) ? "NaN or infinity where the reference has none"
                                   : fmt::format("{} where the reference has {}", got, expected);
  }
  if (std::isnan(verdict.nmse)) return "the reference is all zero, and the output is not";
  return verdict.nmse > verdict.threshold
             ? fmt::format("NMSE {:.1e} > {:.1e}", verdict.nmse, verdict.threshold)
             : "";
}

}  // namespace

Diagnosis diagnose(const OutputGrid& grid, const Values& got, const Values& expected,
                   const Verdict& verdict) {
  std::vector<int64_t> wrong;
  for (int64_t i = 0; i < std::ssize(verdict.excess); ++i) {
    if (verdict.excess[i] > 1) wrong.push_back(i);
  }
  Diagnosis diagnosis{failed_check(got[verdict.worst], expected[verdict.worst], verdict), {}, {}};
  if (verdict.common_factor) {
    const double factor = *verdict.common_factor;
    const std::string pattern =
        fmt::format("too {} by a common factor of {:.7g}", factor > 1 ? "large" : "small", factor);
    return {"each output is within its limit, but they are " + pattern +
                ", which rounding to nearest does not explain",
            {"scaled by one factor"},
            {},
            ", " + pattern};
  }
  std::string& reason = diagnosis.reason;
  const bool within_threshold = reason.empty();
  reason += fmt::format("{}{} of {} wrong", within_threshold ? "" : "; ", wrong.size(),
                        counted(got.size(), "output"));
  if (within_threshold && verdict.excess[verdict.worst] < 1e6)
    reason += fmt::format(" by up to {:.3g} times their limit", verdict.excess[verdict.worst]);
  if (wrong.empty())
    reason = reason.substr(0, reason.find(';')) + "; no one output is over its limit";
  const size_t pattern_start = reason.size();
  for (const Region& region : wrong_regions(grid, wrong)) {
    reason += fmt::format("{}{} ({})", diagnosis.hints.empty() ? ", all in " : " and ", region.name,
                          region.condition);
    diagnosis.hints.push_back("in " + region.name);
  }
  if (const auto change =
          diagnosis.hints.empty() ? common_change(got, expected, verdict) : std::nullopt) {
    reason += ", " + change->condition;
    diagnosis.hints.push_back(change->name);
  } else if (diagnosis.hints.empty() && got.size() > 1 && 10 * wrong.size() >= 9 * got.size()) {
    reason += ", everywhere";
  }
  diagnosis.pattern = reason.substr(pattern_start);

  constexpr size_t examples = 3;
  if (wrong.empty()) wrong.push_back(verdict.worst);
  const auto shown = std::span(wrong).first(std::min(examples, wrong.size()));
  std::ranges::partial_sort(wrong, wrong.begin() + std::ssize(shown), {},
                            [&](int64_t i) { return std::pair(-verdict.excess[i], i); });
  const size_t dimensions = grid.whole[3] > 1 ? 4 : grid.whole[2] > 1 ? 3 : 2;
  for (const int64_t index : shown) {
    const Shape at = grid.coordinates_of(index);
    const std::string indices =
        grid.as_array ? fmt::format("{}", fmt::join(at.rbegin(), at.rend(), ", "))
                      : fmt::format("{}", fmt::join(std::span(at).first(dimensions), ","));
    diagnosis.outputs.push_back(
        fmt::format("[{}]  got {:.10g}  expected {:.10g}", indices, got[index], expected[index]));
  }
  return diagnosis;
}

std::vector<std::string> error_map(const Shape& shape, const Verdict& verdict) {
  const int64_t rows = std::ssize(verdict.excess) / shape[0];
  const int64_t width = std::min<int64_t>(shape[0], 48);
  const int64_t height = std::min<int64_t>(rows, 16);
  std::vector<std::string> map(height, std::string(width, '0'));
  for (int64_t i = 0; i < std::ssize(verdict.excess); ++i) {
    if (verdict.excess[i] <= 1) continue;
    char& cell = map[i / shape[0] * height / rows][i % shape[0] * width / shape[0]];
    const int digit = std::min(1 + static_cast<int>(std::log10(verdict.excess[i])), 9);
    cell = std::max(cell, static_cast<char>('0' + digit));
  }
  return map;
}

}  // namespace test_ops
