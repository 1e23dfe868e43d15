// `test --rerun FILE`: the failures of a record file, with the options that they ran under.

#include "harness/expectations/rerun.hpp"

#include <set>

#include "ops/cases/case_text.hpp"
#include "ops/plural.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {
namespace {

/// What the command line leaves open is taken from the run record.
Options with_recorded_options(Options options, const Record& run,
                              const std::vector<Record>& failures) {
  const Json recorded = run.value("options", Json::object());
  RunSettings& settings = options.settings;
  const RunSettings usual;
  const auto inherit = [&](auto& value, const auto& unset, const char* key) {
    if (value == unset) value = recorded.value(key, value);
  };
  inherit(settings.backend.ggml_dir, "", "ggml_dir");
  inherit(settings.backend.rpc_servers, "", "rpc");
  inherit(settings.tolerances_path, "", "tolerances");
  inherit(settings.model_path, "", "model");
  inherit(settings.capture_path, "", "capture");
  inherit(settings.peer_program, "", "tests_from");
  inherit(settings.sanitizer, "", "sanitize");
  inherit(settings.repeat, usual.repeat, "repeat");
  inherit(settings.timeout_seconds, usual.timeout_seconds, "timeout");
  if (!settings.threshold && recorded.value("threshold", Json()).is_number())
    settings.threshold = recorded["threshold"].get<double>();
  if (recorded.value("reference", "") == "f64") settings.reference = ReferenceMode::f64;
  options.seed = parse_seed(run["seed"].get<std::string>());
  const bool backends_given = !options.backends.empty();
  for (const Record& failure : failures) {
    options.selection.cases.push_back(failure["case"]);
    const std::string backend = failure["backend"];
    if (!backends_given && std::ranges::count(options.backends, backend) == 0)
      options.backends.push_back(backend);
  }
  return options;
}

}  // namespace

int rerun_command(const Options& options) {
  require(!options.seed && !options.shard && options.selection.cases.empty() &&
              options.selection.case_files.empty() && options.graph_file.empty(),
          "--rerun takes its seed and its cases from the file");
  const RecordedRun recorded(options.rerun_path);
  const Record& run = recorded.run;
  require(run.value("command", "") != "watch",
          "'{}' is from `watch`, whose failures need their data; run them with --capture",
          options.rerun_path);
  if (recorded.failures.empty())
    throw Unavailable(
        fmt::format("'{}' holds no failure, so nothing was tested", options.rerun_path));
  const Options inherited = with_recorded_options(options, run, recorded.failures);
  if (!options.settings.backend.ggml_dir.empty()) refuse_unused_ggml_dir(inherited);
  Session session(inherited);
  const auto size = [&](const std::vector<Case>& /*cases*/) {
    return std::ssize(recorded.failures);
  };
  return session.run(size, [&](Target& target, const std::vector<Case>& selected,
                               Reports& reports) {
    std::set<std::string> texts;
    for (const Case& subject : selected) texts.insert(case_text(subject));
    const bool narrowed = !options.selection.ops.empty() || !options.selection.filter.empty();
    // By the sanitizer that found them, if the run did not give that to every case.
    std::map<std::string, std::vector<const Record*>> failures;
    int64_t left_out = 0;
    for (const Record& failure : recorded.failures) {
      if (options.backends.empty() && failure["backend"] != target.label()) continue;
      if (narrowed && !texts.contains(failure["case"])) {
        ++left_out;
        continue;
      }
      failures[target.settings.sanitizer.empty() ? failure.value("sanitize", "") : ""].push_back(
          &failure);
      session.plan.baseline.add_failure(target, failure);
    }
    if (left_out > 0) warn(fmt::format("-o or -p leaves out {}", counted(left_out, "failure")));
    for (const auto& [tool, found] : failures) {
      std::optional<Target> checked;
      if (!tool.empty() && !checked.emplace(target.sanitized(tool)).runner)
        throw Unavailable(checked->problem);
      rerun_failures(checked ? *checked : target, recorded, found, session.plan, reports);
    }
    if (&target == &session.targets.back() && !reports.stopped() && !recorded.unfinished.empty())
      reports.stop(recorded.unfinished);
  });
}

}  // namespace test_ops
