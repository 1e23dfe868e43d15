#pragma once

#include "ops/cases/case.hpp"
#include "reference/values.hpp"

namespace test_ops {

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode);

bool allows_several_answers(const Case& subject);

/// The same, but where several outputs are right and `got` has one of them, it takes that.
Values reference_near(const Case& subject, const Sample& sample, const Values& got,
                      ReferenceMode mode);

/// Recomputes one element without BLAS: some OpenBLAS builds are wrong on some processors.
bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index, double value);

}  // namespace test_ops
