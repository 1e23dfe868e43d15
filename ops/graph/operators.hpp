// Every operator. Each is defined in the operators.cpp of a family's folder.
#pragma once

#include "ops/graph/operator.hpp"

namespace test_ops {
namespace ops {

extern const Operator abs, sgn, neg, step, tanh, elu, relu, sigmoid, gelu, gelu_quick, gelu_erf,
    silu, hardswish, hardsigmoid, exp, expm1, softplus, floor, ceil, round, trunc, sqr, sqrt, log,
    sin, cos, xielu, leaky_relu, scale, clamp, reglu, geglu, swiglu, swiglu_oai, swiglu_clamp,
    geglu_erf, geglu_quick, add, sub, mul, div, add1, add_id, arange, timestep_embedding;
extern const Operator cpy, cont, dup, get_rows, set_rows, concat, repeat, pad, pad_reflect_1d, roll,
    set, acc, tri, diag, diag_mask_inf, fill, win_part, win_unpart, get_rel_pos, add_rel_pos,
    top_k_mask;
extern const Operator mul_mat, mul_mat_id, mul_mat_hadamard, out_prod, lightning_indexer;
extern const Operator flash_attn_ext, rope, rope_back;
extern const Operator soft_max, rms_norm, norm, l2_norm, group_norm, sum, sum_rows, mean,
    dsv4_hc_pre, dsv4_hc_post, dsv4_hc_comb;
extern const Operator argmax, count_equal, argsort, top_k;
extern const Operator conv_2d, conv_2d_dw, conv_3d, conv_transpose_1d, conv_transpose_2d, im2col,
    im2col_3d, col2im_1d, pool_1d, pool_2d, ssm_conv, upscale;
extern const Operator cumsum, rwkv_wkv6, rwkv_wkv7, gated_linear_attn, gated_delta_net, ssm_scan,
    solve_tri;
extern const Operator silu_back, sigmoid_back, rms_norm_back, soft_max_back, repeat_back,
    get_rows_back, cross_entropy_loss, cross_entropy_loss_back, opt_step_adamw, opt_step_sgd;

// No case and no statement names these two as its op.
extern const Operator reshape;
/// The last node of a graph that computes gradients. It reads a loss, the loss's own gradient of 1,
/// and the tensors that are trained. Its parts are their gradients.
extern const Operator gradient;

}  // namespace ops

/// All but the last two.
const std::vector<const Operator*>& all_operators();
/// Null if there is none.
const Operator* find_operator(std::string_view name);
/// There must be one.
const Operator& operator_named(std::string_view name);

}  // namespace test_ops
