#include "harness/report/text.hpp"
#include "harness/reproducer/bug_report.hpp"
#include "harness/reproducer/reproduce.hpp"
#include "harness/search/shrink.hpp"
#include "harness/stop.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {
namespace {

std::optional<Failure> find_failure(Target& target, const Session& session) {
  const Plan& plan = session.plan;
  std::vector<Task> tasks;
  for (const Case& subject : session.cases_of(target))
    tasks.push_back({subject, plan.seed, plan.draws(subject, plan.first_sample, plan.samples)});
  std::optional<Failure> failure;
  target.runner->run(tasks_from(tasks), [&](const FinishedTask& finished) {
    if (!failure) failure = first_failure(finished);
    return !failure;
  });
  return failure;
}

void write_reproducer(Target& target, const Options& options, uint64_t seed, const Failure& found) {
  const Failure failure =
      options.shrinks ? shrink(target, seed, found, options.budget_seconds) : found;
  const auto [outcome, program] = reproduce(target, seed, failure);
  BugReport report{target.result_record(seed, failure.subject, failure.draw, outcome),
                   target.description(), options.written_path, program};
  if (case_text(found.subject) != case_text(failure.subject))
    report.result["shrunk_from"] = case_text(found.subject);
  write_file(options.written_path, {report.file_text()});
  print_output(report.markdown());
  if (failure.draw.profile == Profile::capture || failure.draw.profile == Profile::model)
    warn("note: the file holds values from the model, and a capture's from the prompt too");
}

}  // namespace

int repro_command(const Options& options) {
  require(options.names_cases(),
          "repro needs a failing case: put `repro` after `test-ops` in a replay line");
  require(!options.settings.backend.ggml_dir.empty(),
          "repro writes a program for ggml, so it needs --ggml-dir and one of ggml's devices");
  Session session(options);
  const std::vector<Record>& unreadable = session.selection.unreadable();
  if (!unreadable.empty() && !options.selection.skip_unreadable)
    throw std::invalid_argument(unreadable_text(unreadable));
  for (Target& target : session.targets) {
    require(target.spec.kind == "ggml",
            "repro writes a program for ggml, and {} is no device of it", target.label());
    if (!target.runner) throw Unavailable(target.label() + " is unavailable: " + target.problem);
    if (const auto failure = find_failure(target, session)) {
      write_reproducer(target, options, session.plan.seed, *failure);
      return exit_passed;
    }
  }
  if (!stop_reason().empty()) throw std::runtime_error(stop_reason());
  throw Unavailable("no sample fails, so there is nothing to reproduce, and no file is written");
}

}  // namespace test_ops
