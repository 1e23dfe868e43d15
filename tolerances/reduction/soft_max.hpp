#pragma once

#include "ops/reduction/soft_max.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

Limits error_limits(const SoftMax& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

/// Relative to the slope.
double alibi_slope_error(double max_bias, int64_t head);

void expect_each_row(const SoftMax& op, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink);

}  // namespace test_ops
