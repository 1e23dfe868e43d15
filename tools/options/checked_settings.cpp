#include "tools/options/checked_settings.hpp"

#include <filesystem>

#include "harness/records/record_file.hpp"
#include "harness/workers/processes/process.hpp"
#include "ops/require.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tools/options/file_clashes.hpp"

namespace test_ops {
namespace {

KernelNaming kernel_naming(const Options& options) {
  if (!options.kernel_filter.empty() || options.command == "coverage")
    return KernelNaming::required;
  // A process has room for one such tool, and without isolation the user may have brought theirs.
  const bool has_room = options.settings.isolate && options.settings.sanitizer.empty();
  return has_room && (options.command == "test" || options.command == "fuzz")
             ? KernelNaming::where_possible
             : KernelNaming::off;
}

}  // namespace

RunSettings checked_settings(const Options& options) {
  RunSettings settings = options.settings;
  options.reports.check();
  // Once more, since --rerun adds the files that its records name.
  refuse_file_clashes(options);
  require(options.baseline_path.empty() || !options.baseline_limits,
          "give --baseline or --baseline-limits, and not both");
  require(!options.shard || options.seed,
          "--shard needs --seed, so that every shard draws the same samples");
  require(!settings.model_path.empty() || std::ranges::count(options.profiles, Profile::model) == 0,
          "--data model needs --model");
  require(
      !settings.capture_path.empty() || std::ranges::count(options.profiles, Profile::capture) == 0,
      "--data capture needs --capture");
  require(settings.capture_path.empty() || !options.selection.suite_given,
          "--capture has data only for its own case, so it excludes --suite");
  require((settings.model_path.empty() && options.graph_file.empty()) ||
              !settings.backend.ggml_dir.empty(),
          "--model and --test-file need --ggml-dir: ggml reads the one, and numbers the ops of the "
          "other");
  if (!settings.tolerances_path.empty()) {
    settings.tolerances_text = read_text_file(settings.tolerances_path);
    load_rules(settings.tolerances_text, settings.tolerances_path);
  }
  settings.kernel_naming = kernel_naming(options);
  if (!settings.sanitizer.empty()) {
    require(settings.kernel_naming == KernelNaming::off,
            "--kernel and --sanitize cannot share a process; write the cases with `list --kernel`, "
            "and give them to --cases");
    require(settings.isolate,
            "--sanitize needs workers; with --no-isolate, run test-ops under compute-sanitizer "
            "yourself");
    with_context("--sanitize", find_sanitizer);
  }
  if (!settings.dump_dir.empty()) {
    std::error_code error;
    std::filesystem::create_directories(settings.dump_dir, error);
    require(!error, "--dump: cannot create '{}': {}", settings.dump_dir, error.message());
  }
  if (!options.written_path.empty())
    (options.command == "fuzz" ? require_writable : require_replaceable)(options.written_path);
  // A device is timed while other threads work out references, and needs a free core for that.
  if (options.command == "perf") settings.jobs = std::max(settings.jobs / 2, 1);
  return settings;
}

}  // namespace test_ops
