#pragma once

#include "harness/plan/targets/target.hpp"
#include "harness/samples/assess.hpp"
#include "harness/search/distribution.hpp"

namespace test_ops::python {

/// One case that a Python program judges in its own process, a sample at a time. Each `block` is
/// Python's copy of the arena.
class Trial {
 public:
  /// Throws std::invalid_argument, or Declined if the case cannot be judged.
  explicit Trial(const Json& request);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  Json call() const;
  void draw(Draw draw, std::byte* block);
  /// Takes the inputs that the user has put in place of drawn ones.
  void take_inputs(const std::byte* block);
  /// The record of what the kernel left in the block, and its text if that is a failure.
  Json judge(const std::byte* block);
  /// The record of a sweep over the samples so far, and its text.
  Json sweep() const;

 private:
  Sample sample() const;
  Record result_record(const Outcome& outcome) const;

  std::shared_ptr<const Rules> rules_;
  Task task_;
  Target target_;
  /// The Python call that runs a sample again, less its last arguments.
  std::string replay_start_;
  Tolerance tolerance_;
  Arena arena_;
  GuardedImage image_;
  Draw draw_;
  std::optional<Distribution> distribution_;
};

}  // namespace test_ops::python
