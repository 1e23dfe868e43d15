#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// For the products and attention, where most kernels live: cases in which each three classes of
/// types, sizes, layouts, broadcasts and options meet. None for any other op.
std::vector<Case> triples_of(const Recipe& op, const SuiteRequest& request);

}  // namespace test_ops
