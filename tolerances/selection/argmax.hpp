#pragma once

#include "ops/selection/argmax.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// No contract lets a position round.
inline Limits error_limits(const Argmax& /*op*/, const Sample& /*sample*/, const Values& expected,
                           const Contract& /*contract*/) {
  return {.element = Values(expected.size())};
}

}  // namespace test_ops
