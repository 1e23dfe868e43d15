#pragma once

#include "harness/samples/assess.hpp"

namespace test_ops {

/// The same samples of a GRAPH, with the result of every node kept and judged.
Task with_intermediates(const Task& task);

/// The key in `extra` of a failure that showed only then.
inline constexpr const char* intermediates_kept_key = "intermediates_kept";

/// Runs a case on the first slot of an image.
using RunOnce = std::function<void(const Case&, const Arena&, const GuardedImage&)>;

/// Judges again a sample whose limits its intermediates have blurred. The graph runs once more with
/// those kept, so that each node is judged from the backend's own operands. The outputs of the
/// first run, which may have been fused, then pass if they keep the same limits.
Outcome assess_by_intermediates(const Criteria& criteria, Sample sample, const Arena& arena,
                                const GuardedImage& image, int64_t slot, Outcome blurred,
                                const RunOnce& run);

}  // namespace test_ops
