#pragma once

#include "ops/cases/suite_rules.hpp"
#include "ops/composite/script.hpp"

namespace test_ops {

/// Graphs for what only a scheduler does: reordering nodes, and dividing weights among devices.
std::vector<Script> scheduled_graphs(SuiteSize size);

}  // namespace test_ops
