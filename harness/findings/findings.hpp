#pragma once

#include <set>

#include "harness/findings/condition.hpp"
#include "harness/json.hpp"

namespace test_ops {

/// The failures of one case that say the same.
struct FailedCase {
  Record example;
  /// Its index among the run's failures.
  int64_t order = 0;
  int64_t samples = 0;
  /// For each kind, hint and looser contract, the samples that have it.
  std::map<std::string, int64_t> kinds{};
  std::map<std::string, int64_t> hints{};
  std::map<std::string, int64_t> explanations{};
  /// For ggml, by the name of the listed fault, which is empty for a new one.
  std::map<std::string, int64_t> listed{};
};

/// What a run saw of one case on one backend.
struct SeenCase {
  /// By data profile and thread count: whether a sample failed.
  std::map<std::pair<std::string, int>, bool> draws;
  /// By the message of a death or an error, which is empty for wrong numbers.
  std::map<std::string, FailedCase> failures;
  /// The CUDA kernels that its samples launched, if they were named.
  std::set<std::string> kernels;
};

/// By the text of the case.
using SeenCases = std::map<std::string, SeenCase>;

/// Failures that are likely to have one cause.
struct Finding {
  std::string backend;
  std::string message;
  std::set<std::string> ops;
  std::vector<std::string> cases;
  SharedCondition condition{};
  /// Failing cases of other ops, which hold one of these as a node.
  std::vector<std::string> holders{};
  /// Whether it stands for every failure of its cases, whatever the message.
  bool has_every_message = false;

  std::vector<const FailedCase*> failures(const SeenCases& seen) const;
};

/// Sorts the failures of one backend by their likely cause.
std::vector<Finding> group_failures(const std::string& backend, const SeenCases& seen);

/// Works out the findings of a run from its records alone.
class Findings {
 public:
  void add(const Record& record);
  /// In the order of their first failures.
  std::vector<Finding> all() const;
  /// As the summary holds them, the most urgent first. docs/records.md lists the fields.
  Json entries() const;

 private:
  Json entry(const Finding& finding) const;

  std::map<std::string, SeenCases> backends_;
  int64_t failures_ = 0;
};

/// None for a case that only another test-ops, or another ggml, can read.
std::optional<Case> case_if_readable(const std::string& text);

}  // namespace test_ops
