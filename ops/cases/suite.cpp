#include "ops/cases/suite.hpp"

#include "ops/cases/case_log.hpp"
#include "ops/cases/case_text.hpp"
#include "seeds/regressions.txt.hpp"

namespace test_ops {

std::vector<Case> suite_cases(const SuiteRequest& request) {
  std::vector<Case> cases;
  for (const Case& standard : default_cases()) {
    std::visit(
        [&]<Op T>(const T& /*op*/) {
          for (const T& op : T::suite(request)) cases.emplace_back(op);
        },
        standard);
  }
  if (request.size == SuiteSize::standard || request.thorough()) {
    for (const LoggedCase& logged : find_cases(embedded::regressions_txt)) {
      cases.push_back(parse_case(logged.text));
    }
  }
  return cases;
}

}  // namespace test_ops
