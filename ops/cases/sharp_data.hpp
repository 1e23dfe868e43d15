// Data on which a small error shows in a long sum. On other data, a right kernel that adds a
// million terms one by one may be off by a tenth, and so may a wrong one.
#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Whether the case has such a sum, and so gets Profile::sharp by default.
bool has_long_sums(const Case& subject);

/// Turns uniform data into sharp data, if the op has any.
void sharpen(const Case& subject, const Sample& sample);

}  // namespace test_ops
