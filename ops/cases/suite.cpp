#include "ops/cases/suite.hpp"

#include "ops/cases/case_text.hpp"
#include "ops/cases/covering/pairs.hpp"
#include "ops/cases/covering/triples.hpp"
#include "ops/cases/logs/case_log.hpp"
#include "seeds/additions.txt.hpp"
#include "seeds/regressions.txt.hpp"

namespace test_ops {
namespace {

/// An op's own rules move one parameter at a time. These cases bring their edges together.
std::vector<Case> combined_cases(const Op& op, SuiteRequest request) {
  if (op.family == Family::graph) return {};
  request.size = SuiteSize::standard;
  std::vector<Case> triples = triples_of(op, request);
  return triples.empty() ? missing_pairs(op.suite(request)) : triples;
}

}  // namespace

std::vector<Case> suite_cases(const SuiteRequest& request, const OpFilter& wanted) {
  const bool is_large = request.size == SuiteSize::standard || request.thorough();
  std::vector<Case> cases;
  for (const auto& op : all_ops()) {
    if (!wanted(*op)) continue;
    std::ranges::move(op->suite(request), std::back_inserter(cases));
    if (is_large) std::ranges::move(combined_cases(*op, request), std::back_inserter(cases));
  }
  const auto add_listed = [&](std::string_view list) {
    for (const LoggedCase& logged : find_cases(list)) {
      if (wanted(op_named(logged.op))) cases.push_back(parse_case(logged.text));
    }
  };
  if (is_large) add_listed(embedded::regressions_txt);
  if (is_large || request.size == SuiteSize::quick) add_listed(embedded::additions_txt);
  return cases;
}

std::vector<Case> gradient_cases(std::vector<Case> cases) {
  constexpr double most_work = 1e7;
  for (Case& subject : cases) subject.gradient = true;
  std::erase_if(cases, [](const Case& subject) {
    return work_of(subject) > most_work || !missing_variant(subject).empty();
  });
  return cases;
}

}  // namespace test_ops
