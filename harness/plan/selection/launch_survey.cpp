#include "harness/plan/selection/launch_survey.hpp"

#include <fmt/format.h>

#include "backends/launches/kernel_names.hpp"
#include "harness/expectations/repeated_crashes.hpp"
#include "harness/plan/targets/build_digest.hpp"
#include "harness/stop.hpp"
#include "ops/plural.hpp"
#include "ops/require.hpp"

namespace test_ops {

LaunchSurvey::LaunchSurvey(const Target& target, std::vector<Case> cases) {
  const KnownFailures& listed = KnownFailures::of_ggml();
  RepeatedCrashes crashes(listed, target);
  auto subject = cases.begin();
  const auto next = [&]() -> std::optional<Task> {
    if (subject == cases.end()) return std::nullopt;
    // Shards must pick the same cases, so the seed is fixed.
    return Task{.subject = std::move(*subject++),
                .draws = {Draw{}},
                .job = Job::launch,
                .expects = [](const Task&, Draw, const Outcome&) { return true; },
                .reason_to_skip = std::bind_front(&RepeatedCrashes::reason_to_skip, &crashes)};
  };
  target.runner->run(next, [&](FinishedTask& finished) {
    const Outcome& outcome = finished.outcomes.at(0);
    Surveyed& own = surveyed_.emplace_back(Surveyed{finished.task.subject, {}, false});
    crashes.note(finished.task, finished.outcomes);
    if (outcome.extra.contains("kernels")) {
      for (const Json& name : outcome.extra["kernels"])
        own.kernels.push_back(&*launched_.insert(name.get<std::string>()).first);
    }
    own.is_unexplained_death = is_failure(outcome.status) && own.kernels.empty() &&
                               !listed.expects(target, own.subject, Draw{}, outcome);
    return true;
  });
  require(cases.empty() || !launched_.empty() || !stop_reason().empty(),
          "no case launched a CUDA kernel on {}, so there is none to name", target.label());
}

std::vector<Case> LaunchSurvey::cases_launching(const CaseFilter& kernel) const {
  std::set<const std::string*> matching;
  for (const std::string& name : launched_) {
    if (kernel.matches(name)) matching.insert(&name);
  }
  std::vector<Case> cases;
  for (const auto& [subject, kernels, is_unexplained_death] : surveyed_) {
    const auto is_matching = [&](const std::string* name) { return matching.contains(name); };
    if (is_unexplained_death || std::ranges::any_of(kernels, is_matching)) cases.push_back(subject);
  }
  return cases;
}

std::set<std::string> kernels_of_build(const BackendInfo& backend) {
  KernelSymbols symbols;
  for (const std::string& path : files_under_test(backend)) symbols.merge(kernels_in_file(path));
  return kernel_names(symbols, backend.type_names);
}

std::string kernel_coverage(const BackendInfo& backend, const std::set<std::string>& launched) {
  struct Instances {
    int64_t launched = 0;
    std::vector<std::string> others;
  };
  std::map<std::string, Instances> templates;
  const std::set<std::string> all = kernels_of_build(backend);
  for (const std::string& name : all) {
    Instances& own = templates[template_of(name)];
    if (launched.contains(name)) {
      ++own.launched;
    } else {
      own.others.push_back(name);
    }
  }
  std::string never;
  std::string partly;
  int64_t launched_templates = 0;
  int64_t launched_instances = 0;
  for (const auto& [name, own] : templates) {
    launched_templates += own.launched > 0 ? 1 : 0;
    launched_instances += own.launched;
    if (own.launched == 0)
      never += fmt::format("  {} ({})\n", name, counted(std::ssize(own.others), "instance"));
    if (own.launched > 0 && !own.others.empty())
      partly += fmt::format("  {}\n", fmt::join(own.others, "\n  "));
  }
  return fmt::format(
      "Kernel templates that no case launched:\n{}\nInstances of the others that none did:\n{}\n"
      "On {} the cases launched {} of {} kernel templates, and {} of {} instances.\n",
      never, partly, backend.traits.name, launched_templates, templates.size(), launched_instances,
      all.size());
}

}  // namespace test_ops
