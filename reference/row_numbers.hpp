#pragma once

#include "ops/data/sample.hpp"

namespace test_ops {

/// For inputs that a user gave. Throws std::invalid_argument if one names a row that is not there.
void require_row_numbers_in_range(const Graph& graph, const Sample& sample);

}  // namespace test_ops
