// `test --rerun FILE`: the failures of a record file, with the options that they ran under.

#include "harness/record_file.hpp"
#include "harness/report/text.hpp"
#include "harness/test_run.hpp"
#include "harness/worker/protocol.hpp"
#include "ops/case_text.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "tools/commands.hpp"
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
  inherit(settings.tolerances_path, "", "tolerances");
  inherit(settings.model_path, "", "model");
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

void note_differences(const Record& run, const Record& before, const Target& target, Record& now) {
  const auto compare = [&](std::string_view what, const Json& then, const Json& current) {
    if (then != current)
      now["notes"].push_back(
          fmt::format("{} differs: {} then, {} now", what, then.dump(), current.dump()));
  };
  if (!before.value("inputs", "").empty() && !now.value("inputs", "").empty())
    compare("the inputs' digest", before["inputs"], now["inputs"]);
  for (const Json& device : run.value("devices", Json::array())) {
    if (device.at("backend") != before["backend"]) continue;
    compare("the device", device.value("description", ""), target.description()["description"]);
    compare("the library", device.value("details", Json::object()),
            target.description()["details"]);
  }
  compare("the GGML_* environment", run.value("environment", Json::object()), ggml_environment());
}

}  // namespace

int rerun_command(const Options& options) {
  require(!options.seed && !options.shard && options.selection.cases.empty() &&
              options.selection.case_files.empty(),
          "--rerun takes its seed and its cases from the file");
  const std::vector<Record> records = read_record_file(options.rerun_path);
  std::vector<Record> failures;
  for (const Record& record : records) {
    require(record["type"] != "run" || record["seed"] == records[0]["seed"],
            "'{}' holds runs with different seeds", options.rerun_path);
    for (Record& failure : failed_results(record)) failures.push_back(std::move(failure));
  }
  if (failures.empty())
    throw Unavailable(
        fmt::format("'{}' holds no failure, so nothing was tested", options.rerun_path));
  const Options inherited = with_recorded_options(options, records[0], failures);
  Session session(inherited);
  const auto size = [&](int64_t /*cases*/) { return std::ssize(failures); };
  return session.run(size, [&](Target& target, const std::vector<Case>& selected,
                               Reports& reports) {
    std::map<std::string, const Case*> by_text;
    for (const Case& subject : selected) by_text[case_text(subject)] = &subject;
    std::vector<const Record*> before;
    std::vector<Task> tasks;
    for (const Record& failure : failures) {
      const auto found = by_text.find(failure["case"]);
      if (found == by_text.end() ||
          (options.backends.empty() && failure["backend"] != target.label()))
        continue;
      before.push_back(&failure);
      tasks.push_back({*found->second,
                       session.plan.seed,
                       {{profile_named(failure["data"].get<std::string>()), failure["sample"]}}});
    }
    TestRun tests(session.plan, reports);
    target.runner->run(tasks_from(tasks), [&](FinishedTask& finished) {
      return tests.report(target, finished, [&](Record& now) {
        note_differences(records[0], *before[finished.number], target, now);
      });
    });
  });
}

}  // namespace test_ops
