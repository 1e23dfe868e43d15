#include "harness/selftest.hpp"

#include "harness/failure.hpp"
#include "tolerances/rule_file.hpp"

namespace test_ops {
namespace {

std::optional<Failure> first_catch(const Fault& fault, const RunSettings& settings, uint64_t seed,
                                   const std::vector<Case>& cases, const std::vector<Draw>& draws) {
  auto subject = cases.begin();
  const auto next = [&]() -> std::optional<Task> {
    subject = std::find_if(subject, cases.end(),
                           [&](const Case& one) { return strikes_case(fault, one); });
    if (subject == cases.end()) return std::nullopt;
    return Task{*subject++, seed, draws, Job::judge_briefly};
  };
  std::optional<Failure> caught;
  start_runner({"faulty", fault.name, {}}, settings)->run(next, [&](FinishedTask& finished) {
    caught = first_failure(finished);
    return !caught;
  });
  return caught;
}

}  // namespace

Record score_fault(const Fault& fault, const Plan& plan, const RunSettings& settings,
                   const std::vector<Case>& ours, const std::vector<Case>& classic) {
  RunSettings classic_settings = settings;
  classic_settings.tolerances_text = classic_rules_text();
  const auto caught = first_catch(fault, settings, plan.seed, ours, plan.draws(0, 1));
  const auto classically =
      first_catch(fault, classic_settings, plan.seed, classic, {{Profile::uniform, 0}});
  const Target target{{"faulty", fault.name, {}}, settings, nullptr, {}};
  Record record = {{"type", "fault"},
                   {"fault", fault.name},
                   {"kind", fault.kind},
                   {"description", fault.description},
                   {"caught", caught.has_value()},
                   {"caught_by_classic", classically.has_value()}};
  if (caught) {
    const Record result =
        target.result_record(plan.seed, caught->subject, caught->draw, caught->outcome);
    for (const char* key : {"case", "data", "reason", "replay"}) record[key] = result[key];
  }
  return record;
}

}  // namespace test_ops
