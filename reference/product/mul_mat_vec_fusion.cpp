#include "reference/product/mul_mat_vec_fusion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

float float_at(const Tensor& dense, int64_t index) {
  return load<float>(dense.data + index * sizeof(float));
}

}  // namespace

double gate_factor(const MulMatVecFusion& op, double gate) {
  const auto times_sigmoid = [](double x, double argument) {
    return x / (1 + std::exp(-argument));
  };
  const double clamped = std::min<double>(gate, op.limit);
  switch (op.glu()) {
    case Glu::reglu:
      return std::max(gate, 0.0);
    case Glu::geglu:  // (1 + tanh(x)) / 2 is the sigmoid of 2x.
      return times_sigmoid(
          gate, std::sqrt(8 / std::numbers::pi) * (gate + 0.044715 * gate * gate * gate));
    case Glu::swiglu:
      return times_sigmoid(gate, gate);
    case Glu::swiglu_oai:
      return times_sigmoid(clamped, op.alpha * clamped);
    case Glu::geglu_erf:
      return gate * std::erfc(-gate / std::numbers::sqrt2) / 2;
    default:
      return times_sigmoid(gate, 1.702 * gate);
  }
}

double up_factor(const MulMatVecFusion& op, double up) {
  return op.glu() == Glu::swiglu_oai ? std::clamp<double>(up, -op.limit, op.limit) + 1 : up;
}

FusedBranch::FusedBranch(const Sample& sample, MulMatVecFusion::Branch branch, ReferenceMode mode) {
  const RoutedProduct routed = MulMatVecFusion::routed(sample, branch);
  const Tensor& scales = sample.input(MulMatVecFusion::input_of(branch, MulMatVecFusion::up_scale));
  const Tensor& biases = sample.input(MulMatVecFusion::input_of(branch, MulMatVecFusion::up_bias));
  product = reference(routed, mode);
  for (int64_t column = 0; column < routed.columns(); ++column) {
    const int64_t expert = routed.expert_of(column);
    for (int64_t row = 0; row < routed.rows(); ++row) {
      scale.push_back(scales.data == nullptr ? 1 : float_at(scales, expert % scales.shape[0]));
      bias.push_back(biases.data == nullptr ? 0 : float_at(biases, expert * routed.rows() + row));
    }
  }
}

double last_term(const MulMatVecFusion& op, const Sample& sample, int64_t index) {
  const int64_t column = index / op.n;
  return float_at(sample.input(MulMatVecFusion::last),
                  op.use_id ? column : column / op.m * op.n + index % op.n);
}

Values reference(const MulMatVecFusion& op, const Sample& sample, ReferenceMode mode) {
  const FusedBranch up(sample, MulMatVecFusion::up, mode);
  const auto gate =
      op.with_gate ? std::optional(FusedBranch(sample, MulMatVecFusion::gate, mode)) : std::nullopt;
  Values out(up.product.size());
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    const double gated =
        gate ? gate_factor(op, gate->value(i)) * up_factor(op, up.value(i)) : up.value(i);
    out[i] = op.use_id ? gated * last_term(op, sample, i) : gated + last_term(op, sample, i);
  }
  return out;
}

bool confirms(const MulMatVecFusion& op, const Sample& sample, int64_t index, double /*value*/) {
  // The output does not tell what its products were, so BLAS is asked again, in both precisions.
  for (const MulMatVecFusion::Branch branch : op.branches()) {
    const RoutedProduct routed = MulMatVecFusion::routed(sample, branch);
    for (const ReferenceMode mode : {ReferenceMode::f32, ReferenceMode::f64}) {
      if (!confirms(routed, index, reference(routed, mode)[index])) return false;
    }
  }
  return true;
}

}  // namespace test_ops
