#pragma once

#include "ops/selection/count_equal.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// No contract lets a count round.
inline Limits error_limits(const CountEqual& /*op*/, const Sample& /*sample*/,
                           const Values& /*expected*/, const Contract& /*contract*/) {
  return {.element = {0}};
}

}  // namespace test_ops
