#pragma once

#include "reference/formula.hpp"

namespace test_ops {

/// An operand of a product that a formula has gathered.
struct Matrix {
  Matrix(int64_t row_length, int64_t rows) : length(row_length), values(row_length * rows) {}
  /// All rows of an input that no node computes.
  Matrix(const Evaluation& at, size_t input);

  float& at(int64_t row, int64_t lane) { return values[row * length + lane]; }
  Tensor tensor();

  int64_t length;
  std::vector<float> values;
};

/// Some evenly spaced rows of a tensor, as a matrix.
Tensor rows_of(const Tensor& tensor, int64_t first, int64_t count);

struct LimitedProduct {
  Values values;
  Values limits;
};

/// For each row of activations, its product with each row of weights: by MUL_MAT's reference, and
/// with the limits of MUL_MAT's model.
LimitedProduct limited_product(const Evaluation& at, const Tensor& weights,
                               const Tensor& activations);
/// The same as bounds.
BoundedRow multiply(const Evaluation& at, const Tensor& weights, const Tensor& activations);

}  // namespace test_ops
