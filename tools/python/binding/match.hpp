// The core's part of `assert_matches`, for which Python runs the user's reference.
#pragma once

#include "harness/json.hpp"

namespace test_ops::python {

/// Draws one input of one sample.
void draw_for_match(const Json& request, float* values);

/// The seed of a sample's rehearsals, and how many of them shift their grids.
Json rehearsal_plan(const Json& request);

/// Each array holds all outputs, one after the other, and `deviations` does so for each rehearsal.
/// Returns the sample's record, and its text if that is a failure.
Json judge_match(const Json& request, const double* got, const double* expected,
                 const float* deviations);

/// The record of a sweep over such records, and its text.
Json sweep_of_matches(const Json& request);

}  // namespace test_ops::python
