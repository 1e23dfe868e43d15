#include "tolerances/diagnosis.hpp"

#include <fmt/format.h>

namespace test_ops {
namespace {

struct WrongOutputs {
  int64_t count = 0;
  Shape lowest{INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
  Shape highest{};
  /// The worst few.
  std::vector<int64_t> examples;
};

WrongOutputs find_wrong(const Shape& shape, const Verdict& verdict) {
  constexpr size_t examples = 3;
  WrongOutputs wrong;
  for (int64_t i = 0; i < std::ssize(verdict.excess); ++i) {
    if (verdict.excess[i] <= 1) continue;
    ++wrong.count;
    const Shape at = coordinates(shape, i);
    for (size_t axis = 0; axis < at.size(); ++axis) {
      wrong.lowest[axis] = std::min(wrong.lowest[axis], at[axis]);
      wrong.highest[axis] = std::max(wrong.highest[axis], at[axis]);
    }
    const auto milder = [&](int64_t other) { return verdict.excess[other] < verdict.excess[i]; };
    wrong.examples.insert(std::ranges::find_if(wrong.examples, milder), i);
    if (wrong.examples.size() > examples) wrong.examples.pop_back();
  }
  if (wrong.examples.empty()) wrong.examples.push_back(verdict.worst);
  return wrong;
}

std::vector<std::string> confinements(const Axes& axes, const Shape& shape,
                                      const WrongOutputs& wrong) {
  std::vector<std::string> places;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto [noun, index] = axes[axis];
    const int64_t low = wrong.lowest[axis];
    const int64_t high = wrong.highest[axis];
    const bool reaches_end = high == shape[axis] - 1;
    if (low == high && shape[axis] > 1) {
      places.push_back(
          fmt::format("{} {} ({}={})", reaches_end ? "the last" : "one", noun, index, low));
    } else if (low != high && reaches_end && 2 * low >= shape[axis]) {
      places.push_back(fmt::format("the tail ({}>={})", index, low));
    }
  }
  return places;
}

/// Names an offset or a factor if one accounts for nearly all of the error.
std::string common_cause(const Values& got, const Values& expected) {
  double sum = 0;
  double energy = 0;
  double along_expected = 0;
  double expected_energy = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const double error = got[i] - expected[i];
    sum += error;
    energy += square(error);
    along_expected += error * expected[i];
    expected_energy += square(expected[i]);
  }
  const auto count = static_cast<double>(got.size());
  if (count < 4) return {};
  if (square(along_expected) > 0.95 * energy * expected_energy) {
    return fmt::format("all scaled by {:.7g}", 1 + along_expected / expected_energy);
  }
  if (square(sum) > 0.9 * energy * count)
    return fmt::format("a shared offset of {:.3g}", sum / count);
  return {};
}

std::string describe_spread(const Case& subject, const Shape& shape, const WrongOutputs& wrong,
                            const Values& got, const Values& expected) {
  const auto places = confinements(subject.op().axes, shape, wrong);
  if (!places.empty()) return fmt::format("all in {}", fmt::join(places, " and "));
  std::string cause = common_cause(got, expected);
  if (!cause.empty()) return cause;
  return wrong.count == 0 || 2 * wrong.count >= std::ssize(got) ? "everywhere" : "scattered";
}

}  // namespace

Diagnosis diagnose(const Case& subject, const Shape& shape, const Values& got,
                   const Values& expected, const Verdict& verdict) {
  const WrongOutputs wrong = find_wrong(shape, verdict);
  Diagnosis diagnosis;
  if (verdict.result == Verdict::Result::non_finite) {
    diagnosis.reason = "NaN or infinity where the reference has none";
  } else if (std::isnan(verdict.nmse)) {
    diagnosis.reason = "the reference is all zero";
  } else {
    diagnosis.reason =
        fmt::format("NMSE {:.1e} {} {:.1e}", verdict.nmse,
                    verdict.nmse > verdict.threshold ? ">" : "<=", verdict.threshold);
  }
  if (got.size() > 1) {
    diagnosis.reason += wrong.count == 0
                            ? "; no one output is over its limit, the error is "
                            : fmt::format("; {} of {} outputs wrong, ", wrong.count, got.size());
    diagnosis.reason += describe_spread(subject, shape, wrong, got, expected);
  }
  const size_t dimensions = shape[3] > 1 ? 4 : shape[2] > 1 ? 3 : 2;
  for (const int64_t index : wrong.examples) {
    const Shape at = coordinates(shape, index);
    diagnosis.outputs.push_back(fmt::format("[{}]  got {:.10g}  expected {:.10g}",
                                            fmt::join(std::span(at).first(dimensions), ","),
                                            got[index], expected[index]));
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
