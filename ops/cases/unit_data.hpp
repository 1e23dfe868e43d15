// Data on which a long sum only counts, so that its order does not matter. On other data, a right
// kernel that adds a million terms one by one may be off by a tenth, and so may a wrong one.
#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Whether the case has such a sum, and so gets Profile::unit by default.
bool has_long_sums(const Case& subject);

/// Overwrites the inputs that decide the terms, if the op has such sums at any length.
void make_terms_units(const Case& subject, const Sample& sample);

}  // namespace test_ops
