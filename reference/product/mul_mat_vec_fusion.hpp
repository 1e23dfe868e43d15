#pragma once

#include "ops/product/mul_mat_vec_fusion.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// The products are MUL_MAT's, and the rest is in double.
Values reference(const MulMatVecFusion& op, const Sample& sample, ReferenceMode mode);
bool confirms(const MulMatVecFusion& op, const Sample& sample, int64_t index, double value);

/// glu(gate, up) = gate_factor(gate) * up_factor(up)
double gate_factor(const MulMatVecFusion& op, double gate);
double up_factor(const MulMatVecFusion& op, double up);

/// For each output, the terms of one branch.
struct FusedBranch {
  FusedBranch(const Sample& sample, MulMatVecFusion::Branch branch, ReferenceMode mode);

  double value(size_t index) const { return scale[index] * product[index] + bias[index]; }

  Values product;
  Values scale;
  Values bias;
};

/// The last input's value for one output.
double last_term(const MulMatVecFusion& op, const Sample& sample, int64_t index);

}  // namespace test_ops
