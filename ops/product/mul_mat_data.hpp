#pragma once

#include "ops/product/mul_mat.hpp"

// MUL_MAT's data, for the ops that are built on it. Each fills every row of one input, and takes
// only the types and row lengths from `op`.
namespace test_ops {

void generate_weights(const MulMat& op, const Sample& sample, uint16_t input);
/// With an `amax` other than 1, that is the size of the largest values, but for exact data.
void generate_activations(const MulMat& op, const Sample& sample, uint16_t input, float amax = 1);

/// Both, with the types and row lengths of the two inputs.
void draw_factors(const Sample& sample, uint16_t weights, uint16_t activations);

/// Fills an input with the orthonormal Hadamard matrix.
void write_hadamard_matrix(const Sample& sample, uint16_t input);

}  // namespace test_ops
