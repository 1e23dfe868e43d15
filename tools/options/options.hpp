#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/expectations/loosening.hpp"
#include "harness/plan/selection/selection.hpp"
#include "harness/report/reports.hpp"

namespace test_ops {

/// The command line, parsed.
struct Options {
  std::string command = "test";
  /// The options as shell words, each after a blank, without the seed and the reports.
  std::string repeatable_words;
  std::vector<std::string> backends;
  SelectionOptions selection;
  std::string graph_file;
  /// --kernel
  std::string kernel_filter;
  RunSettings settings;
  ReportOptions reports;

  std::optional<uint64_t> seed;
  std::vector<Profile> profiles;
  /// As in Plan.
  bool tests_ranges = false;
  bool checks_races = false;
  uint64_t first_sample = 0;
  uint64_t samples = 1;
  std::optional<Shard> shard;
  std::string known_path;
  /// --write-known
  std::string known_to_write;
  /// The test-ops.toml that was read, if any.
  std::string project_file;
  bool reads_project_file = true;
  std::string baseline_path;
  std::optional<SampleLimits> baseline_limits;
  std::string rerun_path;
  int64_t max_failures = INT64_MAX;
  std::optional<double> deadline_seconds;
  bool bisect = false;

  /// The fixed NMSE limit that `sweep` counts samples against.
  std::optional<double> limit;
  bool cold = false;
  /// For `fuzz` and `shrink`.
  double budget_seconds = 60;
  /// What `calibrate`, `repro` and `watch` write, or `fuzz` appends to.
  std::string written_path;
  /// For `report` and `compare`.
  std::vector<std::string> record_files;
  /// For `completion`.
  std::string shell;
  /// For `repro`.
  bool shrinks = true;

  struct Watch {
    /// With its arguments.
    std::vector<std::string> program;
    std::string save_dir;
    bool judges_all = false;
    bool wide_groups = false;
    std::string like;
  } watch;

  bool names_cases() const {
    return !selection.cases.empty() || !selection.case_files.empty() || !selection.ops.empty() ||
           !settings.capture_path.empty();
  }
};

/// Empty if the arguments only asked for something to be printed, such as --help. Throws
/// std::invalid_argument.
std::optional<Options> parse_options(int count, const char* const* arguments);

/// `-b cpu` for `-b CPU` would pass without testing the build. Throws std::invalid_argument.
void refuse_unused_ggml_dir(const Options& options);

}  // namespace test_ops
