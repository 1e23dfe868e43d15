#pragma once

#include "backends/backend.hpp"
#include "harness/json.hpp"

namespace test_ops {

/// Enough slots that each has left every cache by the time its turn comes again.
int64_t cold_slots(const Graph& graph);

/// Times runs over all the slots with the host's clock, waiting for the device each time. Every
/// backend is timed this way. Returns the fields of a perf record.
Json time_kernel(Prepared& prepared, const Case& subject, const Arena& arena);

}  // namespace test_ops
