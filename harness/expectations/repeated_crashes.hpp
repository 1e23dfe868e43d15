#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/expectations/known.hpp"

namespace test_ops {

/// A driver needs most of a second to recover from a kernel's crash, and one listed fault may have
/// hundreds of cases. Once it has shown often enough, only a share of them go on to run. Under an
/// entry whose cases may pass, each case runs.
class RepeatedCrashes {
 public:
  RepeatedCrashes(const KnownFailures& known, const Target& target)
      : known_(known), target_(target) {}

  /// For a task that has these outcomes so far.
  std::string reason_to_skip(const Task& task, const std::vector<Outcome>& outcomes);

  void note(const Task& task, const std::vector<Outcome>& outcomes);

 private:
  /// The cases under one entry.
  struct Evidence {
    std::set<std::string> deaths;
    std::set<std::string> passes;
    bool is_sure = false;
  };

  const KnownFailures& known_;
  const Target& target_;
  /// By the entry's title, from its first death on.
  std::map<std::string, Evidence> evidence_;
};

}  // namespace test_ops
