#include "tolerances/judge.hpp"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "reference/reference.hpp"
#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/formula_limits.hpp"
#include "tolerances/rules/fitting.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED double finite_energy(std::span<const double> values) {
  return sum_in_lanes(values.size(), [&](size_t i) {
    return std::abs(values[i]) < INFINITY ? square(values[i]) : 0;
  });
}

/// Zero where both hold the same infinity, or both NaN.
double difference(double got, double expected, const Limits& limits, size_t index) {
  constexpr double least_difference = 1e-46;
  if (got == expected)
    return limits.bit_for_bit && std::signbit(got) != std::signbit(expected) ? least_difference : 0;
  if (std::isnan(got) && std::isnan(expected)) return 0;
  const bool unlimited = !limits.element.empty() && limits.element[index] == no_limit;
  return unlimited && !std::isnan(got) ? 0 : std::abs(got - expected);
}

/// What the outputs so far add up to.
struct Tally {
  static constexpr size_t run = 1024;

  double error_energy = 0;
  double energy = 0;
  bool non_finite = false;
  bool within = true;
  bool zero_within = true;

  void add(const Values& got, const Values& expected, const Limits& limits, size_t first) {
    const size_t count = std::min(run, got.size() - first);
    energy += finite_energy(std::span(expected).subspan(first, count));
    if (!limits.element.empty() &&
        add_if_ordinary(&got[first], &expected[first], &limits.element[first], count,
                        limits.bit_for_bit))
      return;
    for (size_t i = first; i < first + count; ++i) {
      const double error = difference(got[i], expected[i], limits, i);
      if (!std::isfinite(error)) {
        non_finite = true;
        continue;
      }
      error_energy += square(error);
      if (limits.element.empty() || limits.element[i] == no_limit) continue;
      within = within && error <= limits.element[i];
      zero_within = zero_within && std::abs(expected[i]) <= limits.element[i];
    }
  }

  /// The same, much faster, if all are finite and within their limits.
  TEST_OPS_VECTORIZED bool add_if_ordinary(const double* got, const double* expected,
                                           const double* limits, size_t count, bool bit_for_bit) {
    const uint64_t sign_bit = bit_for_bit ? uint64_t{1} << 63 : 0;
    uint64_t unusual = 0;
    uint64_t above_limits = 0;
    for (size_t i = 0; i < count; ++i) {
      unusual |= std::abs(got[i] - expected[i]) <= limits[i] ? 0 : 1;
      unusual |=
          (std::bit_cast<uint64_t>(got[i]) ^ std::bit_cast<uint64_t>(expected[i])) & sign_bit;
      above_limits |= std::abs(expected[i]) <= limits[i] ? 0 : 1;
    }
    const double squares =
        sum_in_lanes(count, [&](size_t i) { return square(got[i] - expected[i]); });
    if (unusual != 0 || !std::isfinite(squares)) return false;
    error_energy += squares;
    zero_within = zero_within && above_limits == 0;
    return true;
  }
};

void mark_excess(const Values& got, const Values& expected, const Limits& limits,
                 Verdict& verdict) {
  // Without element limits, an output is wrong if it takes more than its share of the total.
  const double share = std::sqrt(limits.energy / static_cast<double>(got.size()));
  verdict.limits_each_output = !limits.element.empty();
  verdict.excess.resize(got.size());
  double worst = -1;
  for (size_t i = 0; i < got.size(); ++i) {
    const double error = difference(got[i], expected[i], limits, i);
    const double limit = limits.element.empty() ? share : limits.element[i];
    const double excess =
        std::isfinite(error) ? std::min(error / std::max(limit, 1e-300), 1e30) : 1e38;
    verdict.limits.push_back(limit);
    verdict.excess[i] = static_cast<float>(excess);
    if (excess > worst) {
      worst = excess;
      verdict.worst = static_cast<int64_t>(i);
    }
  }
}

/// `limits` are those of the first contract, or of all the nodes.
Verdict best_verdict(const Case& subject, const Sample& sample, const Values& got,
                     const Values& expected, const Tolerance& tolerance, const Limits& limits) {
  Verdict best = compare(got, expected, limits);
  if (!tolerance.of_nodes.empty()) {
    std::set<std::string> names;
    for (const std::vector<Contract>& contracts : tolerance.of_nodes) {
      for (const Contract& contract : contracts) names.insert(contract.name);
    }
    best.contract = fmt::format("{}", fmt::join(names, "+"));
    return best;
  }
  best.contract = tolerance.contracts[0].name;
  // A kept contract beats a broken one, and a looser one a tighter: that is what was allowed.
  const auto rank = [](const Verdict& verdict) {
    return std::pair(!verdict.failed(), verdict.threshold);
  };
  for (const Contract& contract : std::span(tolerance.contracts).subspan(1)) {
    Verdict verdict = compare(got, expected, contract_limits(subject, sample, expected, contract));
    verdict.contract = contract.name;
    if (rank(verdict) > rank(best)) best = std::move(verdict);
  }
  return best;
}

}  // namespace

Verdict compare(const Values& got, const Values& expected, const Limits& limits) {
  Tally tally;
  for (size_t first = 0; first < got.size(); first += Tally::run)
    tally.add(got, expected, limits, first);
  const auto [error_energy, energy, non_finite, within, zero_within] = tally;
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  Verdict verdict;
  verdict.nmse = error_energy == 0 ? 0 : energy > 0 ? error_energy / energy : undefined;
  verdict.threshold = energy > 0 ? limits.energy / energy : 0;
  verdict.typical = energy > 0 ? limits.typical_energy / energy : 0;
  if (non_finite) {
    verdict.result = Verdict::Result::non_finite;
    verdict.nmse = undefined;
  } else if (!within || !(error_energy <= limits.energy)) {
    verdict.result = Verdict::Result::mismatch;
  } else if (energy > 0 && energy <= limits.energy && zero_within) {
    verdict.result = Verdict::Result::inconclusive;
  }
  if (verdict.failed()) mark_excess(got, expected, limits, verdict);
  return verdict;
}

Verdict judge(const Case& subject, const Sample& sample, const Values& got, const Values& expected,
              const Tolerance& tolerance) {
  if (tolerance.threshold) {
    Verdict verdict = compare(got, expected, {{}, *tolerance.threshold * finite_energy(expected)});
    verdict.threshold = *tolerance.threshold;
    verdict.contract = "fixed";
    return verdict;
  }
  const Limits limits = tolerance.of_nodes.empty()
                            ? contract_limits(subject, sample, expected, tolerance.contracts.at(0))
                            : node_by_node_limits(subject, sample, expected, tolerance.of_nodes);
  return best_verdict(subject, sample, got, expected, tolerance, limits);
}

Judgement find_and_judge(const Case& subject, const Sample& sample, const Values& got,
                         const Tolerance& tolerance, ReferenceMode mode) {
  if (tolerance.threshold || mode != ReferenceMode::f32 || allows_several_answers(subject)) {
    Values expected = reference_near(subject, sample, got, mode);
    Verdict verdict = judge(subject, sample, got, expected, tolerance);
    return {std::move(expected), std::move(verdict)};
  }
  auto [expected, limits] = tolerance.of_nodes.empty()
                                ? expect(subject, sample, tolerance.contracts.at(0))
                                : expect_node_by_node(subject, sample, tolerance.of_nodes);
  Verdict verdict = best_verdict(subject, sample, got, expected, tolerance, limits);
  return {std::move(expected), std::move(verdict)};
}

std::vector<Verdict> contracts_kept(const Case& subject, const Sample& sample, const Values& got,
                                    const Values& expected,
                                    const std::vector<Contract>& contracts) {
  std::vector<Verdict> kept;
  for (const Contract& contract : contracts) {
    if (!is_plausible(contract, subject)) continue;
    Verdict verdict = judge(subject, sample, got, expected, {std::nullopt, {contract}});
    if (!verdict.failed()) kept.push_back(std::move(verdict));
  }
  std::ranges::stable_sort(kept, {}, &Verdict::threshold);
  return kept;
}

}  // namespace test_ops
