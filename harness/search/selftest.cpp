#include "harness/search/selftest.hpp"

#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

bool has_symptom(const Symptoms& symptoms, const std::string& kind) {
  return std::ranges::count(symptoms, kind) > 0;
}

FaultSearch search_cases(const Symptoms& symptoms, const BackendSpec& spec, RunSettings settings,
                         uint64_t seed, const CaseList& cases, const std::vector<Draw>& draws) {
  if (cases.empty()) return {};
  // The short limit is for kernels that hang. For any other, it would only cut large cases off.
  if (!has_symptom(symptoms, "timeout"))
    settings.timeout_seconds = std::max(settings.timeout_seconds, RunSettings().timeout_seconds);
  const auto faulty = start_runner(spec, settings);
  const auto correct = start_runner({"faulty", "none", {}}, settings);
  auto subject = cases.begin();
  return search_for_fault(symptoms, *faulty, *correct, [&]() -> std::optional<Task> {
    if (subject == cases.end()) return std::nullopt;
    return Task{**subject++, seed, draws, Job::judge_briefly};
  });
}

FaultSearch search_classically(const Fault& fault, const BackendSpec& spec,
                               const RunSettings& settings, uint64_t seed, CaseList struck) {
  Symptoms symptoms = fault.symptoms;
  // Without poison, what was never written is just a wrong number.
  if (has_symptom(symptoms, "unwritten")) symptoms.emplace_back("mismatch");
  // The cheapest go first, unless what ran before can matter.
  if (fault.kind != "stale memory")
    std::ranges::stable_sort(struck, {}, [](const Case* subject) { return work_of(*subject); });
  return search_cases(symptoms, spec, settings, seed, struck, {{Profile::uniform, 0}});
}

void add_search(Record& record, const std::string& prefix, const FaultSearch& search,
                const Target& target, uint64_t seed) {
  record[prefix + "cases_run"] = search.cases;
  record[prefix + "discounted"] = search.discounted;
  if (!search.caught) return;
  const auto& [subject, draw, outcome] = *search.caught;
  const Record result = target.result_record(seed, subject, draw, outcome);
  record[prefix + "symptom"] = outcome.kind;
  for (const char* key : {"case", "data", "reason"}) record[prefix + key] = result[key];
}

}  // namespace

std::vector<CaseList> cases_struck(const std::vector<Case>& cases) {
  std::vector<CaseList> struck(planted_faults().size());
  for (const Case& subject : cases) {
    const CaseShapes shapes(subject);
    for (size_t i = 0; i < struck.size(); ++i) {
      if (planted_faults()[i].strikes(shapes)) struck[i].push_back(&subject);
    }
  }
  return struck;
}

FaultSearch search_for_fault(const Symptoms& symptoms, Runner& faulty, Runner& correct,
                             const TaskSource& next) {
  FaultSearch search;
  faulty.run(next, [&](FinishedTask& finished) {
    ++search.cases;
    const Task& task = finished.task;
    const auto passes_without_fault = [&](Draw draw) {
      const auto results = correct.run_all({{task.subject, task.seed, {draw}, task.job}});
      return !results.empty() && results[0].outcomes.at(0).status == Status::pass;
    };
    for (size_t i = 0; i < finished.outcomes.size(); ++i) {
      const Outcome& outcome = finished.outcomes[i];
      if (is_failure(outcome.status) && has_symptom(symptoms, outcome.kind) &&
          passes_without_fault(task.draws[i])) {
        search.caught = {task.subject, task.draws[i], outcome};
        return false;
      }
      if (outcome.status != Status::pass) ++search.discounted;
    }
    return true;
  });
  return search;
}

Record score_fault(const Fault& fault, const Plan& plan, const RunSettings& settings,
                   const CaseList& ours, const CaseList& classic) {
  const Target target{{"faulty", fault.name, {}}, settings, nullptr, {}};
  Target classic_target{{"faulty", fault.name, {{"poison", "0"}}}, settings, nullptr, {}};
  classic_target.settings.tolerances_text = classic_rules_text();
  const FaultSearch search =
      search_cases(fault.symptoms, target.spec, settings, plan.seed, ours, plan.draws(0, 1));
  const FaultSearch classic_search =
      search_classically(fault, classic_target.spec, classic_target.settings, plan.seed, classic);
  Record record = {{"type", "fault"},
                   {"fault", fault.name},
                   {"kind", fault.kind},
                   {"description", fault.description},
                   {"caught", search.caught.has_value()},
                   {"caught_by_classic", classic_search.caught.has_value()},
                   {"expected_symptoms", fault.symptoms}};
  add_search(record, "", search, target, plan.seed);
  if (search.caught)
    record["replay"] = target.replay_line(plan.seed, search.caught->subject, search.caught->draw);
  add_search(record, "classic_", classic_search, classic_target, plan.seed);
  return record;
}

}  // namespace test_ops
