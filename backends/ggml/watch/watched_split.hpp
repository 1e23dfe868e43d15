#pragma once

#include "backends/ggml/watch/checks/copies.hpp"

namespace test_ops::watch {

/// Runs a split, in pieces where some of it is judged. Returns ggml's status.
int run_watched(GraphRun& run, Copies& copies, const Split& split);

}  // namespace test_ops::watch
