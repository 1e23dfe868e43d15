#pragma once

#include "backends/backend.hpp"
#include "harness/samples/captures/capture.hpp"
#include "harness/samples/guarded_image.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// The inputs of a sample that has passed, in memory of their own.
class TimedSample {
 public:
  TimedSample(const Task& task, const Placement& placement, Sample passed,
              const std::optional<Capture>& capture);

  /// Times runs with the host's clock, waiting for the device each time. Every backend is timed
  /// this way. `threads` is 0 for one that has no such choice. Returns the fields of a perf record.
  Json time_on(Backend& backend, int threads, const RunSettings& settings) const;

 private:
  const Case& subject_;
  Arena arena_;
  GuardedImage image_;
};

}  // namespace test_ops
