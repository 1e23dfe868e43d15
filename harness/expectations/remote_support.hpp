#pragma once

#include <set>

#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// An RPC server claims every op, and dies on those that its backend lacks. So an op and its types
/// count as lacking if no case of them has run, and their plainest case kills the server too.
class RemoteSupport {
 public:
  explicit RemoteSupport(const Target& target) : target_(target) {}

  /// For a task that has these outcomes so far.
  std::string reason_to_skip(const Task& task, const std::vector<Outcome>& outcomes) const;
  /// Makes the samples of a case that is lacking `unsupported`.
  void review(FinishedTask& finished);

 private:
  bool is_lacking(const Case& subject) const;
  bool plainest_case_dies(const Case& subject) const;

  const Target& target_;
  /// Ops with their types, for one node or for all those of a fusion.
  std::set<std::string> lacking_;
  std::set<std::string> present_;
};

}  // namespace test_ops
