#include "harness/selftest.hpp"

#include "seeds/run_seed.hpp"
#include "tools/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int selftest_command(const Options& options) {
  options.reports.check();
  Plan plan;
  plan.seed = options.seed ? *options.seed : random_seed();
  plan.profiles = options.profiles;
  const auto cases_of = [](SuiteSize suite) {
    SelectionOptions selected;
    selected.suite = suite;
    return Selection(selected).cases_for({{}, Codecs().types()});
  };
  const std::vector<Case> ours = cases_of(SuiteSize::standard);
  const std::vector<Case> classic = cases_of(SuiteSize::classic);
  Reports reports(options.reports, new_run_record(options, plan.seed),
                  std::ssize(planted_faults()));
  for (const Fault& fault : planted_faults()) {
    Record score = score_fault(fault, plan, options.settings, ours, classic);
    if (reports.stopped()) break;
    reports.add(std::move(score));
    reports.advance(1);
  }
  return reports.finish();
}

}  // namespace test_ops
