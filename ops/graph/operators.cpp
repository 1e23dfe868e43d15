#include "ops/graph/operators.hpp"

#include <stdexcept>
#include <unordered_map>

namespace test_ops {

const std::vector<const Operator*>& all_operators() {
  // clang-format off
  static const std::vector<const Operator*> all = {
      &ops::abs, &ops::sgn, &ops::neg, &ops::step, &ops::tanh, &ops::elu, &ops::relu, &ops::sigmoid,
      &ops::gelu, &ops::gelu_quick, &ops::gelu_erf, &ops::silu, &ops::hardswish, &ops::hardsigmoid,
      &ops::exp, &ops::expm1, &ops::softplus, &ops::floor, &ops::ceil, &ops::round, &ops::trunc,
      &ops::sqr, &ops::sqrt, &ops::log, &ops::sin, &ops::cos, &ops::xielu, &ops::leaky_relu,
      &ops::scale, &ops::clamp, &ops::reglu, &ops::geglu, &ops::swiglu, &ops::swiglu_oai,
      &ops::swiglu_clamp, &ops::geglu_erf, &ops::geglu_quick, &ops::add, &ops::sub, &ops::mul,
      &ops::div, &ops::add1, &ops::add_id, &ops::arange, &ops::timestep_embedding,
      &ops::cpy, &ops::cont, &ops::dup, &ops::get_rows, &ops::set_rows, &ops::concat, &ops::repeat,
      &ops::pad, &ops::pad_reflect_1d, &ops::roll, &ops::set, &ops::acc, &ops::tri, &ops::diag,
      &ops::diag_mask_inf, &ops::fill, &ops::win_part, &ops::win_unpart, &ops::get_rel_pos,
      &ops::add_rel_pos, &ops::top_k_mask,
      &ops::mul_mat, &ops::mul_mat_id, &ops::mul_mat_hadamard, &ops::out_prod,
      &ops::lightning_indexer,
      &ops::flash_attn_ext, &ops::rope, &ops::rope_back,
      &ops::soft_max, &ops::rms_norm, &ops::norm, &ops::l2_norm, &ops::group_norm, &ops::sum,
      &ops::sum_rows, &ops::mean, &ops::dsv4_hc_pre, &ops::dsv4_hc_post, &ops::dsv4_hc_comb,
      &ops::argmax, &ops::count_equal, &ops::argsort, &ops::top_k,
      &ops::conv_2d, &ops::conv_2d_dw, &ops::conv_3d, &ops::conv_transpose_1d,
      &ops::conv_transpose_2d, &ops::im2col, &ops::im2col_3d, &ops::col2im_1d, &ops::pool_1d,
      &ops::pool_2d, &ops::ssm_conv, &ops::upscale,
      &ops::cumsum, &ops::rwkv_wkv6, &ops::rwkv_wkv7, &ops::gated_linear_attn,
      &ops::gated_delta_net, &ops::ssm_scan, &ops::solve_tri,
      &ops::silu_back, &ops::sigmoid_back, &ops::rms_norm_back, &ops::soft_max_back,
      &ops::repeat_back, &ops::get_rows_back, &ops::cross_entropy_loss,
      &ops::cross_entropy_loss_back, &ops::opt_step_adamw, &ops::opt_step_sgd,
  };
  // clang-format on
  return all;
}

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Operator*> all;
    for (const Operator* op : all_operators()) all[op->name] = op;
    return all;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Operator& operator_named(std::string_view name) {
  const Operator* op = find_operator(name);
  if (op == nullptr) throw std::logic_error("there is no operator " + std::string(name));
  return *op;
}

}  // namespace test_ops
