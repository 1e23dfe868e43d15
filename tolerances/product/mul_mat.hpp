#pragma once

#include "ops/product/mul_mat.hpp"
#include "reference/values.hpp"
#include "tolerances/contract.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// The errors of one or more products whose outputs are judged together.
struct ProductErrors {
  explicit ProductErrors(size_t outputs) : sigmas(element_sigmas(outputs)) {}

  /// Returns the limits of this product's outputs.
  Values add(const MulMat& op, const Sample& sample, const Values& expected,
             const Contract& contract);
  Limits limits(Values element, double repeats = 1) const;

  double sigmas;
  EnergyBound statistical, by_columns, by_rows, own;
  double residual_energy = 0;
  double bias_energy = 0;
};

Limits error_limits(const MulMat& op, const Sample& sample, const Values& expected,
                    const Contract& contract);

}  // namespace test_ops
