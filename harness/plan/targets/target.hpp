#pragma once

#include "harness/plan/selection/peer_cases.hpp"
#include "harness/workers/runner.hpp"

namespace test_ops {

/// A backend under test, with all that a record or a replay line must say of it.
struct Target {
  BackendSpec spec;
  RunSettings settings;
  /// Null if it could not start, for the reason in `problem`.
  std::unique_ptr<Runner> runner;
  std::string problem;
  /// Its cases, if they are only a part of the selection.
  std::optional<std::vector<Case>> own_cases{};
  /// Null without --tests-from.
  std::shared_ptr<const PeerCases> peer{};

  /// Throws std::invalid_argument, but only notes Unavailable.
  static Target start(BackendSpec spec, const RunSettings& settings);

  /// The same backend under that tool of compute-sanitizer. Throws like `start`.
  Target sanitized(const std::string& tool) const;

  /// As -b takes it.
  std::string label() const { return spec.text(); }
  /// The case of one of its records. Throws std::invalid_argument.
  Case parse(const std::string& text) const;

  /// Those that it does not decline. It must have started.
  std::vector<Case> supported_among(const std::vector<Case>& cases) const;

  /// Its entry in the run record.
  Json description() const;

  /// The command that runs `samples` samples of each profile of each case, from sample `first`.
  std::string replay_line(uint64_t seed, const std::vector<Case>& cases,
                          const std::vector<Profile>& profiles, uint64_t first,
                          uint64_t samples = 1, int threads = 0) const;
  std::string replay_line(uint64_t seed, const Case& subject, Draw draw) const {
    return replay_line(seed, {subject}, {draw.profile}, draw.index);
  }

  /// The first fields of any record about a case.
  Record case_record(std::string_view type, const Case& subject) const;
  Record result_record(uint64_t seed, const Case& subject, Draw draw, const Outcome& outcome) const;
};

/// The GGML_* variables, which choose kernels.
std::map<std::string, std::string> ggml_environment();
/// How a replay line begins: those variables, and the program's name.
std::string command_start();

std::string shell_word(std::string_view text);

}  // namespace test_ops
