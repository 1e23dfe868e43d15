#include "harness/search/shrink.hpp"

#include "harness/plan/recheck.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int shrink_command(const Options& options) {
  require(options.names_cases(),
          "shrink needs a failing case: put `shrink` after `test-ops` in a replay line");
  Session session(options);
  const Plan& plan = session.plan;
  const auto size = [](const std::vector<Case>& cases) { return std::ssize(cases); };
  return session.run(size, [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
    const Stopwatch clock;
    Rechecks rechecks(plan.replay);
    for (const Case& subject : cases) {
      for (const FinishedTask& finished : target.runner->run_all(
               {{subject, plan.seed, plan.draws(subject, plan.first_sample, plan.samples)}})) {
        const auto failure = first_failure(finished);
        const Failure shown =
            failure ? shrink(target, plan.seed, *failure, options.budget_seconds - clock.seconds())
                    : Failure{subject, finished.task.draws[0], finished.outcomes[0]};
        Record record = target.result_record(plan.seed, shown.subject, shown.draw, shown.outcome);
        record["seconds"] = shown.outcome.seconds;
        if (failure) {
          record["shrunk_from"] = case_text(subject);
          rechecks.confirm_replay(target, plan.seed, record);
        } else {
          record["notes"].push_back("it does not fail, so there is nothing to shrink");
        }
        reports.add(std::move(record));
      }
    }
  });
}

}  // namespace test_ops
