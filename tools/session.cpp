#include "tools/session.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <filesystem>

#include "backends/system/system.hpp"
#include "harness/expectations/idle_entries.hpp"
#include "harness/plan/build_digest.hpp"
#include "harness/plan/extra_buffers.hpp"
#include "harness/plan/test_run.hpp"
#include "harness/records/record_file.hpp"
#include "harness/report/text.hpp"
#include "harness/search/failure.hpp"
#include "harness/workers/process.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "reference/blas.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tools/file_clashes.hpp"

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

/// compute-sanitizer watches only CUDA kernels, and is silent about any other code.
void require_sanitizable(const Target& target) {
  if (target.settings.sanitizer.empty() || !target.runner) return;
  const BackendInfo& info = target.runner->profile().info;
  const std::string& family = info.traits.family;
  require(family == "cuda" || family == "ggml:CUDA" ||
              ((family == "plugin" || family == "python") && !info.on_host),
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

/// Its entry in the run record, with a digest of the code under test.
Json device_entry(const Target& target) {
  Json device = target.description();
  if (!target.runner) return device;
  // Our own kernels are in the program.
  const std::string digest = build_digest(device["details"].value("libraries", running_program()));
  if (!digest.empty()) device["digest"] = digest;
  return device;
}

}  // namespace

RunSettings checked_settings(const Options& options) {
  RunSettings settings = options.settings;
  options.reports.check();
  // Once more, since --rerun adds the files that its records name.
  refuse_file_clashes(options);
  require(!options.shard || options.seed,
          "--shard needs --seed, so that every shard draws the same samples");
  require(!settings.model_path.empty() || std::ranges::count(options.profiles, Profile::model) == 0,
          "--data model needs --model");
  require(
      !settings.capture_path.empty() || std::ranges::count(options.profiles, Profile::capture) == 0,
      "--data capture needs --capture");
  require((settings.model_path.empty() && options.graph_file.empty()) ||
              !settings.backend.ggml_dir.empty(),
          "--model and --test-file need --ggml-dir: ggml reads the one, and numbers the ops of the "
          "other");
  if (!settings.tolerances_path.empty()) {
    settings.tolerances_text = read_text_file(settings.tolerances_path);
    load_rules(settings.tolerances_text, settings.tolerances_path);
  }
  if (!settings.sanitizer.empty()) {
    require(settings.isolate,
            "--sanitize needs workers; with --no-isolate, run test-ops under compute-sanitizer "
            "yourself");
    find_sanitizer();
    settings.backend.separate_tensors = true;
  }
  if (!settings.dump_dir.empty()) {
    std::error_code error;
    std::filesystem::create_directories(settings.dump_dir, error);
    require(!error, "--dump: cannot create '{}': {}", settings.dump_dir, error.message());
  }
  if (!options.written_path.empty()) require_writable(options.written_path);
  // A device is timed while other threads work out references, and needs a free core for that.
  if (options.command == "perf") settings.jobs = std::max(settings.jobs / 2, 1);
  return settings;
}

Record new_run_record(const Options& options, uint64_t seed) {
  return {{"type", "run"},
          {"schema", record_schema},
          {"seed", seed_text(seed)},
          {"version", TEST_OPS_VERSION},
          {"command", options.command},
          {"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
          {"blas", blas_version()},
          {"devices", Json::array()}};
}

Session::Session(const Options& options)
    : plan{options.seed ? *options.seed : random_seed(),
           options.profiles,
           options.first_sample,
           options.samples,
           options.shard.value_or(Shard{}),
           {},
           {},
           options.max_failures},
      selection(options.selection),
      options_(options) {
  const RunSettings settings = checked_settings(options);
  if (!options.known_path.empty()) {
    known_text_ = read_text_file(options.known_path);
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
  if (runs_capture) fit_capture_to_backends();
  note_what_has_no_effect(settings, types);
  if (!options.baseline_path.empty()) plan.baseline = Baseline(options.baseline_path, targets);
}

void Session::note_what_has_no_effect(const RunSettings& settings, const Types& types) {
  const auto note = [&](const std::vector<std::string>& more) {
    notes_.insert(notes_.end(), more.begin(), more.end());
  };
  note(selection.notes());
  if (!options_.known_path.empty())
    note(idle_entry_notes(known_text_, options_.known_path, "known", targets, types));
  if (settings.tolerances_path.empty()) return;
  note(idle_entry_notes(settings.tolerances_text, settings.tolerances_path, "rules", targets,
                        types));
  if (settings.threshold) note({"--tolerances is not used: --threshold takes its place"});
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
  if (!settings.model_path.empty() && !selection.is_listed())
    add(Role::list_model_cases, settings.model_path);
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

Record Session::run_record(const std::vector<std::vector<Case>>& cases) const {
  Record run = new_run_record(options_, plan.seed);
  const RunSettings& settings = targets[0].settings;
  std::vector<std::string> profiles;
  for (const Profile profile : plan.profiles) profiles.push_back(profile_name(profile));
  run["options"] = {{"data", profiles},
                    {"sample", plan.first_sample},
                    {"samples", plan.samples},
                    {"threshold", settings.threshold ? Json(*settings.threshold) : Json()},
                    {"reference", settings.reference == ReferenceMode::f64 ? "f64" : "f32"},
                    {"repeat", settings.repeat},
                    {"sanitize", settings.sanitizer}};
  // Shards must agree on all that decides the results, but may keep their files in other places.
  std::string identity =
      fmt::format("{} {} {} {} {}", options_.command, run["options"].dump(),
                  settings.tolerances_text, options_.limit.value_or(-1), options_.cold);
  identity += known_text_ + (options_.baseline_path.empty() ? "" : "baseline");
  for (const Record& unreadable : selection.unreadable()) identity += unreadable.value("text", "");
  for (size_t i = 0; i < targets.size(); ++i) {
    run["devices"].push_back(device_entry(targets[i]));
    identity += targets[i].label();
    for (const Case& subject : cases[i]) identity += case_text(subject);
  }
  run["options"].update({{"ggml_dir", settings.backend.ggml_dir},
                         {"tolerances", settings.tolerances_path},
                         {"model", settings.model_path},
                         {"timeout", settings.timeout_seconds}});
  if (capture) run["options"]["capture"] = settings.capture_path;
  run["environment"] = ggml_environment();
  run["plan"] = fmt::format("{:016x}", stream_key(0, identity));
  if (options_.shard) run["shard"] = fmt::format("{}/{}", plan.shard.index + 1, plan.shard.count);
  if (!notes_.empty()) run["notes"] = notes_;
  return run;
}

void Session::name_what_is_left_out(Reports& reports) const {
  const bool console_tells = options_.reports.output == "console" && options_.command != "list";
  for (const std::string& note : notes_) {
    if (!console_tells) warn("note: " + note);
  }
  const std::vector<Record>& unreadable = selection.unreadable();
  if (unreadable.empty() || plan.shard.index > 0) return;
  if (console_tells) {
    warn(fmt::format("{}: {} (unreadable cases: {})", unreadable_place(unreadable[0]),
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
    planned += size(std::ssize(cases.back()));
    for (size_t i = plan.shard.index; weighs_cases && i < cases.back().size();
         i += plan.shard.count)
      cost +=
          sample_cost(cases.back()[i]) * static_cast<double>(plan.profiles.size() * plan.samples);
    if (!target.runner) warn(fmt::format("{} is unavailable: {}", target.label(), target.problem));
  }
  Reports reports(options_.reports, run_record(cases), planned);
  name_what_is_left_out(reports);
  reports.plan_cost(cost);
  for (size_t i = 0; all_started && i < targets.size() && !reports.stopped(); ++i) {
    try {
      action(targets[i], cases[i], reports);
    } catch (const std::runtime_error& error) {
      reports.stop(fmt::format("{}: {}", targets[i].label(), error.what()));
    } catch (const std::exception& error) {
      reports.stop(error_text(error));
      reports.finish();
      throw;
    }
    // Frees the device for the next backend.
    targets[i].runner.reset();
  }
  return reports.finish();
}

int Session::run_cases(Job job) {
  std::optional<TestRun> tests;
  const auto size = [&](int64_t cases) {
    const int64_t own = (cases + plan.shard.count - 1 - plan.shard.index) / plan.shard.count;
    return own * std::ssize(plan.profiles) * static_cast<int64_t>(plan.samples);
  };
  return run(
      size,
      [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
        if (!tests) tests.emplace(plan, reports);
        tests->run_cases(target, cases, job);
      },
      job == Job::judge);
}

}  // namespace test_ops
