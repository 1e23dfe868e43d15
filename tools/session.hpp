#pragma once

#include "harness/plan/plan.hpp"
#include "harness/samples/captures/capture.hpp"
#include "tools/options/options.hpp"

namespace test_ops {

/// What the subcommands that run cases share: checked options, started backends, and their cases.
class Session {
 public:
  /// Every complaint about arguments and files is thrown here, before any report is touched.
  explicit Session(const Options& options);

  Plan plan;
  /// Null without --tests-from.
  std::shared_ptr<PeerCases> peer;
  Selection selection;
  std::vector<Target> targets;
  std::optional<Capture> capture;

  /// For one that has started.
  std::vector<Case> cases_of(const Target& target) const;

  /// How many samples a backend with this many cases will report, for the progress bar.
  using Sizer = std::function<int64_t(const std::vector<Case>&)>;
  using Action = std::function<void(Target&, const std::vector<Case>&, Reports&)>;

  /// Opens the reports, runs `action` on each backend, and returns the exit status. With
  /// `weighs_cases`, the action reports the cost of each sample, and progress goes by that.
  int run(const Sizer& size, const Action& action, bool weighs_cases = false);
  /// Judges this shard's cases on each backend.
  int run_cases(Job job);

 private:
  void start_backends(const RunSettings& settings);
  void add_extra_buffers();
  /// Its thread count for those that have one, and single nodes for those that take no graphs.
  void fit_capture_to_backends();
  void keep_cases_launching(const CaseFilter& kernel);
  void add_cases_from_files(const RunSettings& settings);
  void note_what_has_no_effect(const RunSettings& settings, const Types& types);
  void note_ops_without_cases(const std::vector<std::vector<Case>>& cases);
  void name_what_is_left_out(Reports& reports) const;
  /// What decides the results, besides the options.
  std::string planned_work_text(const std::vector<std::vector<Case>>& cases) const;

  const Options& options_;
  std::vector<std::string> notes_;
  std::string known_text_;
};

}  // namespace test_ops
