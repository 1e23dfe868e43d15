#include "harness/plan/race_cases.hpp"

#include "backends/launches/kernel_names.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

constexpr int64_t small_case_bytes = 256 << 10;
/// Under racecheck a larger case could take longer than a sample may.
constexpr int64_t largest_case_bytes = 256 << 20;

}  // namespace

void RaceCases::Extremes::add(const Candidate& other) {
  const auto is_better = [&](const Candidate& held, int64_t Candidate::*size) {
    return held.bytes > small_case_bytes
               ? other.bytes < held.bytes
               : other.bytes <= small_case_bytes && other.*size > held.*size;
  };
  if (other.bytes < smallest.bytes) smallest = other;
  if (is_better(fullest, &Candidate::bytes)) fullest = other;
  if (is_better(longest, &Candidate::row_length)) longest = other;
}

void RaceCases::note(const FinishedTask& finished) {
  const std::vector<Outcome>& outcomes = finished.outcomes;
  if (outcomes.empty() || !outcomes[0].extra.contains("kernels") ||
      std::ranges::count(outcomes, Status::pass, &Outcome::status) < std::ssize(outcomes))
    return;
  const Graph graph = graph_of(finished.task.subject);
  const Candidate own{finished.task.subject, graph.on_device().bytes(),
                      graph.storages[0].layout.shape[0]};
  if (own.bytes > largest_case_bytes) return;
  for (const Json& kernel : outcomes[0].extra["kernels"])
    by_kernel_.try_emplace(kernel, Extremes{own, own, own}).first->second.add(own);
}

RaceCases::Picked RaceCases::pick(const std::set<std::string>& kernels) const {
  std::map<std::string, Extremes> by_template;
  std::map<std::tuple<std::string, size_t, std::string>, Extremes> by_argument;
  for (const auto& [kernel, own] : by_kernel_) {
    if (!kernels.contains(kernel)) continue;
    const std::string name = template_of(kernel);
    Extremes& shared = by_template.try_emplace(name, own).first->second;
    for (const Candidate* one : {&own.smallest, &own.fullest, &own.longest}) shared.add(*one);
    const std::vector<std::string> arguments = template_arguments(kernel);
    for (size_t i = 0; i < arguments.size(); ++i)
      by_argument.try_emplace({name, i, arguments[i]}, own).first->second.add(own.smallest);
  }
  Picked picked{.cases = {}, .templates = std::ssize(by_template)};
  std::set<std::string> seen;
  const auto take = [&](const Candidate& one) {
    if (seen.insert(case_text(one.subject)).second) picked.cases.push_back(one.subject);
  };
  for (const auto& [name, own] : by_template) {
    for (const Candidate* one : {&own.smallest, &own.fullest, &own.longest}) take(*one);
  }
  for (const auto& [argument, own] : by_argument) take(own.smallest);
  return picked;
}

}  // namespace test_ops
