#pragma once

#include <array>

#include "tolerances/product/mul_mat_statistics.hpp"

// The terms of the MUL_MAT model, for a run of outputs of one column at a time so that their loops
// vectorize. mul_mat.cpp derives each.
namespace test_ops {

using RunValues = std::array<double, most_run_outputs>;

/// What the inputs say of each output.
struct OutputFacts {
  size_t count = 0;
  RunValues value{};
  /// The sum of its squared products.
  RunValues product_energy{};
  /// The Cauchy-Schwarz bound on the squared dot products of its groups.
  RunValues group_energy{};
  /// How far one-sided groups can carry a running sum.
  RunValues drift{};

  // The RowFacts of its weights. `row_rounded` is 0 or 1.
  RunValues row_rounded{};
  RunValues row_quantum{};
  RunValues row_energy{};
  RunValues row_largest{};

  ActivationStatistics::Column column;
};

/// The error of each output, by how it is shared with other outputs. All but `bias` are variances.
struct OutputErrors {
  RunValues own{};
  RunValues along_column{};
  RunValues along_row{};
  RunValues bias{};
};

/// Adds all but the quantization of the activations.
void add_rounding_errors(const MulMat& op, const Contract& contract, const OutputFacts& facts,
                         OutputErrors& errors);

}  // namespace test_ops
