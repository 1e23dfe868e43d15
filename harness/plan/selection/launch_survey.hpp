#pragma once

#include <set>

#include "harness/plan/selection/case_filter.hpp"
#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// Which CUDA kernels each case launches. One sample of each runs, and is not judged.
class LaunchSurvey {
 public:
  /// Throws std::invalid_argument if no case launches any.
  LaunchSurvey(const Target& target, std::vector<Case> cases);

  /// Those that launch a matching kernel. A case that ends its worker tells of no kernel, and so is
  /// among them unless it is a listed fault of ggml.
  std::vector<Case> cases_launching(const CaseFilter& kernel) const;
  const std::set<std::string>& launched() const { return launched_; }

 private:
  struct Surveyed {
    Case subject;
    /// Into `launched_`.
    std::vector<const std::string*> kernels;
    bool is_unexplained_death;
  };

  std::set<std::string> launched_;
  std::vector<Surveyed> surveyed_;
};

/// Without those of the libraries that it calls, such as cuBLAS.
std::set<std::string> kernels_of_build(const BackendInfo& backend);

/// For `coverage`: how many of a build's kernels were launched, and then each of the others.
std::string kernel_coverage(const BackendInfo& backend, const std::set<std::string>& launched);

}  // namespace test_ops
