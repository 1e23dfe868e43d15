#include "harness/search/selftest.hpp"

#include "seeds/run_seed.hpp"
#include "tools/commands/commands.hpp"
#include "tools/options/checked_settings.hpp"
#include "tools/run_record.hpp"

namespace test_ops {

int selftest_command(const Options& options) {
  const RunSettings settings = checked_settings(options);
  Plan plan;
  plan.seed = options.seed ? *options.seed : random_seed();
  plan.profiles = options.profiles;
  const ClassicCases classic = classic_cases(options.selection.case_files);
  const std::vector<Case> ours = host_suite(SuiteSize::standard);
  Record run = new_run_record(options, plan.seed);
  run["classic_cases"] = classic.origin;
  run["notes"] = classic.notes;
  Reports reports(options.reports, run, std::ssize(planted_faults()));
  const std::vector<CaseList> of_ours = cases_struck(ours);
  const std::vector<CaseList> of_classic = cases_struck(classic.cases);
  for (size_t i = 0; i < planted_faults().size(); ++i) {
    Record score = score_fault(planted_faults()[i], plan, settings, of_ours[i], of_classic[i]);
    score["classic_cases"] = classic.origin;
    if (reports.stopped()) break;
    reports.add(std::move(score));
    reports.advance(1);
  }
  return reports.finish();
}

}  // namespace test_ops
