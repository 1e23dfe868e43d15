#pragma once

#include "tolerances/models.hpp"

namespace test_ops {

/// Worst-case limits, from the bounds that the formulas of the case's nodes give.
Limits formula_limits(const Case& subject, const Sample& sample, const Values& expected,
                      const Contract& contract);

}  // namespace test_ops
