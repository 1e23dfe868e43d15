#pragma once

#include "ops/rms_norm.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// A worst-case bound: every term of the sum has one sign, so its errors are relative.
inline Limits error_limits(const RmsNorm& /*op*/, const Sample& sample, const Values& expected,
                           const Contract& contract) {
  // The root halves the sum's error. Then come a fast reciprocal root and a product.
  const double relative = contract.positive_sum_error(sample.operands.output.shape[0]) / 2 +
                          8 * contract.activations.unit() + contract.output.unit();
  Values element(expected.size());
  for (size_t i = 0; i < expected.size(); ++i)
    element[i] = relative * std::abs(expected[i]) + contract.underflow(contract.output);
  return worst_case_limits(std::move(element));
}

}  // namespace test_ops
