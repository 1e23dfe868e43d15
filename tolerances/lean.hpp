// Rounding to nearest is noise. Errors that lean one way are a bug, even where each is in its
// limit.
#pragma once

#include <optional>

#include "ops/cases/case.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"

namespace test_ops {

/// The factor that the outputs share, if the contract cannot explain it. Only some cases and data
/// can show one.
std::optional<double> common_factor(const Case& subject, const Sample& sample, const Values& got,
                                    const Values& expected, const Contract& contract);

}  // namespace test_ops
