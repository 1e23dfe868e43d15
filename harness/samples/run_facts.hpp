#pragma once

#include "backends/launches/launch_log.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// What a record tells of how a sample was run and judged, beside its verdict.
struct RunFacts {
  const BackendInfo& backend;
  const Codecs& codecs;
  const std::string& tolerances_digest;
  const Case& subject;
  const Graph& graph;
  bool lenient;
  /// Null if the backend failed to prepare the case.
  const Prepared* prepared;
  KernelSymbols kernels;

  /// If `briefly`, only a failure gets them all.
  void add_to(Outcome& outcome, bool briefly) const;
};

/// Says which schedule a sample failed in, and whether it passes on one device.
void note_failed_schedule(const Placement& placement, size_t schedule, Outcome& failure);

}  // namespace test_ops
