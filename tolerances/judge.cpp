#include "tolerances/judge.hpp"

#include <fmt/format.h>

#include <limits>
#include <set>

#include "tolerances/formula_limits.hpp"
#include "tolerances/rules/fitting.hpp"

namespace test_ops {
namespace {

double finite_energy(const Values& values) {
  double energy = 0;
  for (const double value : values) energy += std::isfinite(value) ? square(value) : 0;
  return energy;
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

}  // namespace

Verdict compare(const Values& got, const Values& expected, const Limits& limits) {
  double error_energy = 0;
  bool non_finite = false;
  bool within = true;
  bool zero_within = true;
  for (size_t i = 0; i < got.size(); ++i) {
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
  const double energy = finite_energy(expected);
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
  if (!tolerance.of_nodes.empty()) {
    Verdict verdict =
        compare(got, expected, node_by_node_limits(subject, sample, expected, tolerance.of_nodes));
    std::set<std::string> names;
    for (const std::vector<Contract>& contracts : tolerance.of_nodes) {
      for (const Contract& contract : contracts) names.insert(contract.name);
    }
    verdict.contract = fmt::format("{}", fmt::join(names, "+"));
    return verdict;
  }
  // A kept contract beats a broken one, and a looser one a tighter: that is what was allowed.
  const auto rank = [](const Verdict& verdict) {
    return std::pair(!verdict.failed(), verdict.threshold);
  };
  std::optional<Verdict> best;
  for (const Contract& contract : tolerance.contracts) {
    Verdict verdict = compare(got, expected, contract_limits(subject, sample, expected, contract));
    verdict.contract = contract.name;
    if (!best || rank(verdict) > rank(*best)) best = std::move(verdict);
  }
  return std::move(best).value();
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
