#include "ops/product/mul_mat_vec_fusion.hpp"

#include "ops/product/mul_mat_id.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

MulMatId expert_product(const MulMatVecFusion& op) {
  return {op.type, Type{}, op.n_mats, op.n_used, op.b, op.n, op.m, op.k};
}

}  // namespace

Fields MulMatVecFusion::fields() {
  return {{"type", &type, Shown::always},
          {"glu_op", &glu_op},
          {"m", &m, Shown::always, true},
          {"n", &n, Shown::always},
          {"k", &k, Shown::always},
          {"use_id", &use_id},
          {"n_mats", &n_mats},
          {"n_used", &n_used},
          {"b", &b},
          {"with_bias", &with_bias},
          {"with_gate", &with_gate},
          {"with_lane_scale", &with_lane_scale},
          {"batch_dims", batch_dims},
          {"alpha", &alpha, Shown::never},
          {"limit", &limit, Shown::never}};
}

Signature MulMatVecFusion::signature() const {
  require_positive("m", {&m, 1});
  require_positive("n", {&n, 1});
  require_positive("batch_dims", batch_dims);
  require(glu_op >= 0 && glu_op < 256, "glu_op must be from 0 to 255");
  require(alpha >= 1 && alpha <= 4 && limit >= 1 && limit <= 1e4F,
          "alpha must be from 1 to 4, and limit from 1 to 1e4");
  check_routing(n_mats, n_used);
  const Signature lane = use_id ? expert_product(*this).signature() : product().signature();
  const Shape matrices = lane.storages[0].layout.shape;
  const Shape out = lane.output.layout.shape;
  const Shape bias = use_id ? Shape{n, n_mats, 1, 1} : Shape{n, 1, out[2], out[3]};
  Signature result;
  result.inputs.resize(last + 1);
  const auto add = [&](size_t input, const std::string& label, const Shape& shape) {
    result.inputs[input] = result.add_storage(label, input <= gate_weights ? type : Type{}, shape);
  };
  for (const Lane one : lanes()) {
    const std::string label = one == up ? "up" : "gate";
    add(input_of(one, up_weights), label, matrices);
    if (with_lane_scale)
      add(input_of(one, up_scale), label + " scale", {use_id ? n_mats : 1, 1, 1, 1});
    if (with_bias) add(input_of(one, up_bias), label + " bias", bias);
  }
  add(activations, "x", lane.storages[1].layout.shape);
  if (use_id) result.inputs[ids] = add_routing(result, n_mats, n_used, m);
  add(last, "last", use_id ? Shape{1, n_used, m, 1} : bias);
  result.output = result.add_storage("out", Type{}, out);
  return result;
}

std::string MulMatVecFusion::missing_variant() const {
  return glu_op <= static_cast<int64_t>(Glu::geglu_quick) ? "" : fmt::format("glu_op={}", glu_op);
}

double MulMatVecFusion::work() const {
  return 3 * (use_id ? expert_product(*this).work() : product().work());
}

int64_t MulMatVecFusion::unread_bytes() const {
  return use_id ? std::ssize(lanes()) * expert_product(*this).unread_bytes() : 0;
}

double MulMatVecFusion::flops() const {
  return (with_gate ? 2 : 1) * (use_id ? expert_product(*this).flops() : product().flops());
}

}  // namespace test_ops
