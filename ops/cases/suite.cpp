#include "ops/cases/suite.hpp"

#include "ops/cases/case_log.hpp"
#include "ops/cases/case_text.hpp"
#include "seeds/regressions.txt.hpp"

namespace test_ops {

std::vector<Case> suite_cases(const SuiteRequest& request, const OpFilter& wanted) {
  std::vector<Case> cases;
  for (const auto& op : all_ops()) {
    if (wanted(*op)) std::ranges::move(op->suite(request), std::back_inserter(cases));
  }
  if (request.size == SuiteSize::standard || request.thorough()) {
    for (const LoggedCase& logged : find_cases(embedded::regressions_txt)) {
      if (wanted(op_named(logged.op))) cases.push_back(parse_case(logged.text));
    }
  }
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
