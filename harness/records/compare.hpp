#pragma once

#include <vector>

#include "harness/json.hpp"

namespace test_ops {

/// A `change` record for each case that newly fails, was mended, is no longer judged, has looser
/// limits or a larger error, or got slower or faster. Throws std::invalid_argument if the runs
/// share no case.
std::vector<Record> compare_runs(const std::vector<Record>& before,
                                 const std::vector<Record>& after);

}  // namespace test_ops
