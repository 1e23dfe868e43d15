// The last lines of a `watch`, which answer whether the program computed the right thing.
#pragma once

#include "harness/json.hpp"

namespace test_ops {

/// Whether the `watch` record has a node or a check that was due, and got no verdict.
bool left_something_out(const Record& watch);

std::vector<std::string> watch_verdict(const Record& watch, const Record& summary);

}  // namespace test_ops
