// The error model of MUL_MAT_VEC_FUSION: the limits of its products, carried through the gate.

#include "tolerances/product/mul_mat_vec_fusion.hpp"

#include "reference/bounded/functions.hpp"
#include "reference/elementwise/gelu.hpp"
#include "reference/product/mul_mat_vec_fusion.hpp"
#include "tolerances/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

struct Estimate {
  double value;
  double error;
};

std::vector<Estimate> branch_estimates(const Sample& sample, MulMatVecFusion::Branch which,
                                       const Contract& contract) {
  const FusedBranch branch(sample, which, ReferenceMode::f32);
  const Limits limits =
      error_limits(MulMatVecFusion::routed(sample, which), branch.product, contract);
  std::vector<Estimate> values;
  for (size_t i = 0; i < branch.product.size(); ++i) {
    const double terms = std::abs(branch.scale[i] * branch.product[i]) + std::abs(branch.bias[i]);
    values.push_back({branch.value(i), std::abs(branch.scale[i]) * limits.element[i] +
                                           2 * f32_format.unit() * terms});
  }
  return values;
}

/// What the contract's approximations do to the two gates that have their own.
double approximation_error(const MulMatVecFusion& op, Estimate gate, const Contract& contract) {
  if (op.glu() != Glu::geglu && op.glu() != Glu::geglu_quick) return 0;
  const Rounding rounding{.flushes_subnormals = contract.flushes_subnormals,
                          .function_ulps = contract.exp_ulps,
                          .approximations = contract.approximations};
  const auto error_at = [&](double x) {
    return looked_up({x, &rounding}, op.glu() == Glu::geglu ? gelu : gelu_quick).error();
  };
  return std::max(error_at(gate.value - gate.error), error_at(gate.value + gate.error));
}

Estimate gate_estimate(const MulMatVecFusion& op, Estimate gate, const Contract& contract) {
  const double value = gate_factor(op, gate.value);
  const auto change_at = [&](double x) { return std::abs(gate_factor(op, x) - value); };
  double error = std::max(change_at(gate.value - gate.error), change_at(gate.value + gate.error));
  // Each function rises but for one dip, which is less than 0.28 deep and curves by at most 2.
  if (gate.value - gate.error < 0 && gate.value + gate.error > -2)
    error += std::min(square(gate.error), 0.28);
  const double unit = contract.exp_argument.unit();
  // 1 + erf and 1 + tanh cancel below zero, so the error follows the argument, not the result.
  const double size = std::abs(gate.value) + gate.error;
  return {value, error + (3 * unit + 2 * contract.exp_ulps * f32_format.unit()) * size +
                     approximation_error(op, gate, contract)};
}

}  // namespace

Limits error_limits(const MulMatVecFusion& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  const std::vector<Estimate> up = branch_estimates(sample, MulMatVecFusion::up, contract);
  const auto gates = op.with_gate ? branch_estimates(sample, MulMatVecFusion::gate, contract)
                                  : std::vector<Estimate>();
  Values element(expected.size());
  for (int64_t i = 0; i < std::ssize(element); ++i) {
    double error = up[i].error;
    if (op.with_gate) {
      const Estimate gate = gate_estimate(op, gates[i], contract);
      const double factor = std::abs(up_factor(op, up[i].value));
      error = std::abs(gate.value) * (up[i].error + 2 * f32_format.unit() * factor) +
              gate.error * (factor + up[i].error);
    }
    if (op.use_id) error *= std::abs(last_term(op, sample, i));
    element[i] = error + contract.output.unit() * std::abs(expected[i]) +
                 contract.underflow(contract.output);
  }
  return worst_case_limits(std::move(element));
}

}  // namespace test_ops
