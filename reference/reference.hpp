#pragma once

#include "ops/case.hpp"
#include "reference/values.hpp"

namespace test_ops {

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode);

/// Recomputes one element without BLAS: some OpenBLAS builds are wrong on some processors.
bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index, double value);

}  // namespace test_ops
