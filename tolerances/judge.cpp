#include "tolerances/judge.hpp"

#include <fmt/format.h>

#include <set>

#include "ops/composite/graph_case.hpp"
#include "reference/reference.hpp"
#include "tolerances/comparing/error_totals.hpp"
#include "tolerances/formula_limits.hpp"
#include "tolerances/lean.hpp"
#include "tolerances/rules/fitting.hpp"

namespace test_ops {
namespace {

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

bool is_blurred(const Case& subject, const Values& expected, const Limits& limits) {
  const auto* written = subject.get<GraphCase>();
  if (written == nullptr) return false;
  const Graph& graph = written->lowered().graph;
  size_t first = 0;
  for (const View& output : graph.outputs) {
    const size_t count = output.layout.elements();
    const auto own = std::span(limits.element).subspan(first, count);
    const double energy = finite_energy(std::span(expected).subspan(first, count));
    first += count;
    if (graph.reads_intermediate(output.storage) &&
        (!std::ranges::all_of(own, is_limited) || finite_energy(own) > 1e-4 * energy))
      return true;
  }
  return false;
}

Verdict full_verdict(const Case& subject, const Sample& sample, const Values& got,
                     const Values& expected, const Contract& contract, const Limits& limits) {
  Verdict verdict = compare(got, expected, limits);
  verdict.blurred = is_blurred(subject, expected, limits);
  if (verdict.failed()) return verdict;
  verdict.common_factor = common_factor(subject, sample, got, expected, contract);
  if (verdict.common_factor) {
    verdict.result = Verdict::Result::mismatch;
    mark_excess(got, expected, limits, verdict);
  } else if (verdict.resolution &&
             subject.op().shared_roundings(subject.parameters(), sample.draw.profile) < INFINITY) {
    Values spoiled = got;
    for (double& value : spoiled) value *= 1 + usual_resolution;
    if (common_factor(subject, sample, spoiled, expected, contract)) verdict.resolution.reset();
  }
  return verdict;
}

/// `limits` are those of the first contract, or of all the nodes.
Verdict best_verdict(const Case& subject, const Sample& sample, const Values& got,
                     const Values& expected, const Tolerance& tolerance, const Limits& limits) {
  if (tolerance.of_nodes.empty()) {
    return best_of_contracts(tolerance.contracts, [&](const Contract& contract) {
      const auto verdict_by = [&](const Limits& own) {
        return full_verdict(subject, sample, got, expected, contract, own);
      };
      if (&contract == tolerance.contracts.data()) return verdict_by(limits);
      return verdict_by(contract_limits(subject, sample, expected, contract));
    });
  }
  Verdict verdict = full_verdict(subject, sample, got, expected, {}, limits);
  std::set<std::string> names;
  for (const std::vector<Contract>& contracts : tolerance.of_nodes) {
    for (const Contract& contract : contracts) names.insert(contract.name);
  }
  verdict.contract = fmt::format("{}", fmt::join(names, "+"));
  return verdict;
}

}  // namespace

Verdict compare(const Values& got, const Values& expected, const Limits& limits) {
  ErrorTotals totals;
  totals.add(got, expected, limits);
  Verdict verdict = totals.verdict();
  if (verdict.failed()) mark_excess(got, expected, limits, verdict);
  return verdict;
}

Verdict with_fixed_threshold(Verdict verdict, double threshold) {
  verdict.threshold = threshold;
  verdict.contract = "fixed";
  return verdict;
}

Verdict best_of_contracts(const std::vector<Contract>& contracts,
                          const std::function<Verdict(const Contract&)>& verdict_under) {
  // A kept contract beats a broken one, and a looser one a tighter: that is what was allowed. One
  // that limits every output beats one that does not, since it shows them right.
  const auto rank = [](const Verdict& verdict) {
    return std::tuple(!verdict.failed(), verdict.unlimited == 0, verdict.threshold);
  };
  std::optional<Verdict> best;
  for (const Contract& contract : contracts) {
    Verdict verdict = verdict_under(contract);
    verdict.contract = contract.name;
    if (!best || rank(verdict) > rank(*best)) best = std::move(verdict);
  }
  return std::move(best).value();
}

Verdict judge(const Case& subject, const Sample& sample, const Values& got, const Values& expected,
              const Tolerance& tolerance) {
  if (const auto threshold = tolerance.threshold)
    return with_fixed_threshold(compare(got, expected, {{}, *threshold * finite_energy(expected)}),
                                *threshold);
  const Limits limits =
      tolerance.of_nodes.empty()
          ? contract_limits(subject, sample, expected, tolerance.contracts.at(0))
          : formula_limits(graph_of(subject), sample, expected, tolerance.of_nodes);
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
                                : expect_by_formulas(graph_of(subject), sample, tolerance.of_nodes);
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
