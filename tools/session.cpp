#include "tools/session.hpp"

#include <fmt/format.h>

#include <set>

#include "harness/expectations/idle_entries.hpp"
#include "harness/plan/selection/launch_survey.hpp"
#include "harness/plan/targets/extra_buffers.hpp"
#include "harness/plan/targets/scheduled_targets.hpp"
#include "harness/plan/test_run.hpp"
#include "harness/records/record_file.hpp"
#include "harness/report/text.hpp"
#include "harness/search/failure.hpp"
#include "harness/workers/processes/process.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "tools/options/checked_settings.hpp"
#include "tools/run_record.hpp"

namespace test_ops {
namespace {

/// With ggml and no -b, each of its devices but the CPU, and for `grad` all, as in
/// test-backend-ops.
std::vector<std::string> default_backends(const Options& options, std::string& problem) {
  if (options.settings.backend.ggml_dir.empty())
    return {options.command == "list" ? "cpu" : "cuda"};
  try {
    std::vector<std::string> names =
        ask_worker({Role::list_devices, {"ggml", "", {}}, options.settings});
    if (options.command == "list") return {names.at(0)};
    // A capture may be from any of them.
    if (options.command == "grad" || !options.settings.capture_path.empty()) return names;
    std::erase(names, "ggml:CPU");
    problem = "this ggml has no device but the CPU; test that with -b CPU";
    return names;
  } catch (const Unavailable& error) {
    problem = error.what();
    return {};
  }
}

std::shared_ptr<PeerCases> peer_cases(const Options& options) {
  const RunSettings& settings = options.settings;
  if (settings.peer_program.empty()) return nullptr;
  require(!settings.backend.ggml_dir.empty(),
          "--tests-from needs --ggml-dir, the folder that holds the libggml of the same build");
  return std::make_shared<PeerCases>(settings);
}

/// compute-sanitizer watches only CUDA kernels, and is silent about any other code.
void require_sanitizable(const Target& target) {
  if (target.settings.sanitizer.empty() || !target.runner) return;
  require(target.runner->profile().info.may_be_cuda(),
          "--sanitize would check nothing on {}: compute-sanitizer sees only CUDA kernels on "
          "device memory",
          target.label());
}

void require_known_op(const Target& target) {
  if (!target.runner) return;
  const BackendInfo& info = target.runner->profile().info;
  require(!info.is_one_function() || !info.ops.empty(),
          "{} is one function, and is not named for an op: say which it computes, with -o",
          target.label());
}

}  // namespace

Session::Session(const Options& options)
    : plan{options.seed ? *options.seed : random_seed(),
           options.profiles,
           options.first_sample,
           options.samples,
           options.shard.value_or(Shard{}),
           {},
           {},
           options.max_failures},
      peer(peer_cases(options)),
      selection(options.selection, peer),
      options_(options) {
  const RunSettings settings = checked_settings(options);
  if (!options.project_file.empty()) notes_.push_back("options from " + options.project_file);
  std::optional<CaseFilter> kernel;
  if (!options.kernel_filter.empty()) kernel.emplace("--kernel", options.kernel_filter);
  plan.tests_ranges = options.tests_ranges;
  plan.drafts_known = !options.known_to_write.empty();
  plan.checks_races = options.checks_races && settings.isolate && settings.sanitizer.empty() &&
                      options.selection.suite != SuiteSize::quick;
  // These need each tensor whole.
  plan.tiles_large_cases = options.tests_ranges && settings.capture_path.empty() &&
                           settings.dump_dir.empty() && settings.sanitizer.empty();
  plan.replay = command_start() + (options.command == "test" ? "" : " " + options.command) +
                options.repeatable_words;
  if (options.rerun_path.empty()) plan.replay += " --seed " + seed_text(plan.seed);
  if (!options.known_path.empty()) {
    known_text_ = read_known_text(options.known_path);
    plan.known = KnownFailures(known_text_, options.known_path);
  }
  if (!settings.capture_path.empty()) capture = Capture::read(settings.capture_path);
  const bool runs_capture = capture && !selection.is_listed();
  if (runs_capture) selection.add_listed(settings.capture_path, {capture->case_text});
  if (settings.backend.ggml_dir.empty()) selection.parse(known_types());
  add_cases_from_files(settings);
  start_backends(settings);
  Types types;
  for (const Target& target : targets) {
    if (target.runner)
      types.insert(types.end(), target.runner->profile().types.begin(),
                   target.runner->profile().types.end());
  }
  types = with_known_types(types);
  selection.parse(types);
  if (options.rerun_path.empty() &&
      (options.command == "test" || options.command == "repro" || runs_capture))
    add_extra_buffers();
  if (options.rerun_path.empty() && options.command == "test" &&
      options.selection.overrides.empty() && !kernel)
    std::ranges::move(start_scheduled_targets(targets, selection, notes_),
                      std::back_inserter(targets));
  if (runs_capture) fit_capture_to_backends();
  if (!selection.runs_suite()) plan.checks_races = false;
  if (kernel) keep_cases_launching(*kernel);
  if (!options.baseline_path.empty()) plan.baseline = Baseline(options.baseline_path, targets);
  if (options.baseline_limits) plan.baseline = Baseline(*options.baseline_limits);
  note_what_has_no_effect(settings, types);
}

void Session::note_what_has_no_effect(const RunSettings& settings, const Types& types) {
  const auto note = [&](const std::vector<std::string>& more) {
    notes_.insert(notes_.end(), more.begin(), more.end());
  };
  note(selection.notes());
  for (const std::string& backend : plan.baseline.absent_backends())
    note({"the baseline's passes on " + backend + " are not checked: this run lacks that backend"});
  if (!options_.rerun_path.empty() && (plan.samples > 1 || plan.first_sample > 0))
    note({"--sample and --samples are not used: --rerun takes its samples from the file"});
  if (!options_.known_path.empty())
    note(idle_entry_notes(known_text_, options_.known_path, "known", targets, types));
  if (settings.tolerances_path.empty()) return;
  note(idle_entry_notes(settings.tolerances_text, settings.tolerances_path, "rules", targets,
                        types));
  if (settings.threshold) note({"--tolerances is not used: --threshold takes its place"});
}

void Session::note_ops_without_cases(const std::vector<std::vector<Case>>& cases) {
  std::set<std::string_view> selected;
  for (const std::vector<Case>& of_target : cases) {
    for (const Case& subject : of_target) selected.insert(shown_op_name(subject));
  }
  // A run with no case at all says so in its summary.
  if (selected.empty()) return;
  for (const std::string& op : selection.named_ops()) {
    if (!selected.contains(op))
      notes_.push_back(
          op + " is not tested: no backend of this run lists it, or none of its cases is selected");
  }
}

void Session::add_cases_from_files(const RunSettings& settings) {
  const auto add = [&](Role role, const std::string& path) {
    try {
      const Json found = ask_worker({role, {"ggml", path, {}}, settings});
      selection.add_listed(path, found["cases"]);
      if (!found["left_out"].empty()) {
        notes_.push_back(
            fmt::format("left out of {}: {}", path,
                        fmt::join(found["left_out"].get<std::vector<std::string>>(), ", ")));
      }
    } catch (const Unavailable& error) {
      throw std::invalid_argument(fmt::format("ggml could not read '{}': {}", path, error.what()));
    }
  };
  // Beside listed cases, a model only lends its weights.
  if (!settings.model_path.empty() && !selection.is_listed()) {
    add(Role::list_model_cases, settings.model_path);
  } else if (!settings.model_path.empty() && options_.rerun_path.empty() &&
             std::ranges::count(plan.profiles, Profile::model) == 0) {
    notes_.emplace_back(
        "--model is not used: the listed cases take the place of its cases, and only --data model "
        "takes its weights");
  }
  if (!options_.graph_file.empty()) add(Role::list_graph_cases, options_.graph_file);
}

void Session::start_backends(const RunSettings& settings) {
  std::string problem;
  const std::vector<std::string> names =
      options_.backends.empty() ? default_backends(options_, problem) : options_.backends;
  if (names.empty()) targets.push_back({{"ggml", "", {}}, settings, nullptr, problem});
  std::vector<BackendSpec> specs;
  for (const std::string& name : names)
    specs.push_back(BackendSpec::parse(name, !settings.backend.ggml_dir.empty()));
  for (BackendSpec& spec : specs) {
    const bool automatic = spec.kind == "auto";
    if (automatic) spec.kind = "cuda";
    Target target = Target::start(spec, settings);
    if (automatic && !target.runner) {
      notes_.push_back("auto chose cpu, since cuda is unavailable: " + target.problem);
      target = Target::start({"cpu", "", {}}, settings);
    }
    target.peer = peer;
    if (peer && target.runner) peer->fit_to(target.runner->profile());
    require_sanitizable(target);
    if (!selection.names_ops() && options_.rerun_path.empty()) require_known_op(target);
    if (std::ranges::count(targets, target.label(), &Target::label) == 0)
      targets.push_back(std::move(target));
  }
}

void Session::add_extra_buffers() {
  for (size_t i = 0, named = targets.size(); i < named; ++i) {
    if (extra_buffer_specs(targets[i]).empty()) continue;
    const auto& cases =
        targets[i].own_cases.emplace(selection.cases_for(targets[i].runner->profile()));
    for (Target& variant : start_extra_buffers(targets[i], cases)) {
      if (std::ranges::count(targets, variant.label(), &Target::label) == 0)
        targets.push_back(std::move(variant));
    }
  }
}

void Session::fit_capture_to_backends() {
  for (Target& target : targets) {
    if (!target.runner) continue;
    const BackendInfo& info = target.runner->profile().info;
    if (capture->threads > 0 && !info.thread_counts.empty() &&
        !target.spec.options.contains("threads")) {
      target.spec.options["threads"] = std::to_string(capture->threads);
      target.runner = start_runner(target.spec, target.settings);
    }
    if (target.spec.kind == "ggml") continue;
    std::vector<Case>& cases = target.own_cases.emplace(capture->single_nodes());
    for (const Case& whole : selection.cases_for(target.runner->profile())) {
      if (whole.get<GraphCase>()->node_cases().size() > cases.size()) cases.push_back(whole);
    }
  }
}

void Session::keep_cases_launching(const CaseFilter& kernel) {
  for (Target& target : targets) {
    if (target.runner)
      target.own_cases = LaunchSurvey(target, cases_of(target)).cases_launching(kernel);
  }
}

std::string Session::planned_work_text(const std::vector<std::vector<Case>>& cases) const {
  std::string text = known_text_ + (options_.baseline_path.empty() ? "" : "baseline");
  for (const Record& unreadable : selection.unreadable()) text += unreadable.value("text", "");
  for (size_t i = 0; i < targets.size(); ++i) {
    text += targets[i].label();
    for (const Case& subject : cases[i]) text += case_text(subject);
  }
  return text;
}

void Session::name_what_is_left_out(Reports& reports) const {
  const bool console_tells = options_.reports.output == "console" && options_.command != "list";
  for (const std::string& note : notes_) {
    if (!console_tells) warn("note: " + note);
  }
  const std::vector<Record>& unreadable = selection.unreadable();
  if (unreadable.empty() || plan.shard.index > 0) return;
  if (console_tells) {
    warn(fmt::format("{}: {} (unreadable cases: {})", unreadable_location(unreadable[0]),
                     unreadable[0].value("cause", ""), unreadable.size()));
  } else {
    warn(fmt::format("some cases cannot be read:\n{}", trimmed(unreadable_text(unreadable))));
  }
  for (const Record& record : unreadable) reports.add(record);
}

std::vector<Case> Session::cases_of(const Target& target) const {
  return target.own_cases ? *target.own_cases : selection.cases_for(target.runner->profile());
}

int Session::run(const Sizer& size, const Action& action, bool weighs_cases) {
  const bool all_started =
      std::ranges::all_of(targets, [](const Target& target) { return target.runner != nullptr; });
  std::vector<std::vector<Case>> cases;
  int64_t planned = 0;
  double cost = 0;
  for (const Target& target : targets) {
    cases.push_back(all_started ? cases_of(target) : std::vector<Case>{});
    planned += size(cases.back());
    if (weighs_cases) {
      for (const Load& load : plan.loads_of(cases.back())) cost += load.cost;
    }
    if (!target.runner) warn(fmt::format("{} is unavailable: {}", target.label(), target.problem));
  }
  note_ops_without_cases(cases);
  Record run = run_record(options_, plan, targets, planned_work_text(cases));
  if (!notes_.empty()) run["notes"] = notes_;
  const std::string& ggml_dir = options_.settings.backend.ggml_dir;
  if (!peer && !ggml_dir.empty() && options_.command == "test" && !selection.is_listed()) {
    const std::string program = ggml::peer::program_beside(ggml_dir);
    if (!program.empty()) run["unused_peer"] = shell_word(program);
  }
  Reports reports(options_.reports, run, planned);
  name_what_is_left_out(reports);
  reports.plan_cost(cost);
  for (size_t i = 0; all_started && i < targets.size() && !reports.stopped(); ++i) {
    try {
      action(targets[i], cases[i], reports);
    } catch (const std::exception& error) {
      if (dynamic_cast<const std::runtime_error*>(&error) == nullptr || is_lack_of_memory(error)) {
        reports.stop(error_text(error));
        reports.finish();
        throw;
      }
      reports.stop(fmt::format("{}: {}", targets[i].label(), error.what()));
    }
    // Frees the device for the next backend.
    targets[i].runner.reset();
  }
  return reports.finish();
}

int Session::run_cases(Job job) {
  std::optional<TestRun> tests;
  const auto size = [&](const std::vector<Case>& cases) { return plan.samples_of(cases); };
  const int status = run(
      size,
      [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
        if (!tests) tests.emplace(plan, reports);
        tests->run_cases(target, cases, job);
      },
      job == Job::judge);
  if (const std::string& path = options_.known_to_write; tests && !path.empty()) {
    const auto [text, added] = tests->draft().appended_to(known_text_);
    if (text != known_text_ || path != options_.known_path) write_file(path, {text});
    warn(fmt::format("added {} {} to {}; give it to --known from now on", added,
                     added == 1 ? "entry" : "entries", path));
  }
  return status;
}

}  // namespace test_ops
