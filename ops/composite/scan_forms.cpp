#include <algorithm>

#include "ops/composite/node_forms.hpp"

namespace test_ops {
namespace {

constexpr OperandForm dense_fractions{OperandRole::fractions, Strides::dense};
constexpr OperandForm dense_unit_rows{OperandRole::unit_rows, Strides::dense};
constexpr OperandForm dense_log_decays{OperandRole::log_decays, Strides::dense};

void derive_delta_net(NodeCase& node) {
  const auto [size, heads, tokens, sequences] = node.shape(0);
  node.set("head_size", {size});
  node.set("head_count", {heads});
  node.set("n_seq_tokens", {tokens});
  node.set("n_seqs", {sequences});
  node.set("v_repeat", {std::max<int64_t>(node.shape(2)[1] / heads, 1)});
  node.set_flag("kda", node.shape(3)[0] > 1);
}

void derive_linear_attention(NodeCase& node) {
  const Shape& keys = node.shape(0);
  const int64_t sequences = node.shape(node.operands.size() - 1)[1];
  node.set("head_size", {keys[0]});
  node.set("head_count", {keys[1]});
  node.set("n_seq_tokens", {keys[2] / sequences});
  node.set("n_seqs", {sequences});
}

void derive_selective_scan(NodeCase& node) {
  const auto [head_size, heads, tokens, sequences] = node.shape(1);
  node.set("d_state", {node.shape(0)[0]});
  node.set("head_dim", {head_size});
  node.set("n_head", {heads});
  node.set("n_group", {node.shape(4)[1]});
  node.set("n_seq_tokens", {tokens});
  node.set("n_seqs", {node.bound = sequences});
}

}  // namespace

void add_scan_forms(NodeForms& forms) {
  forms["gated_delta_net"] = {{{OperandRole::unit_rows},
                               {OperandRole::unit_rows},
                               in_rows,
                               dense_log_decays,
                               dense_fractions,
                               all_dense},
                              {"K"},
                              derive_delta_net};
  forms["rwkv_wkv6"] = {{all_dense, all_dense, all_dense, all_dense, dense_fractions, all_dense},
                        {},
                        derive_linear_attention};
  forms["rwkv_wkv7"] = {{all_dense, dense_fractions, all_dense, all_dense, dense_unit_rows,
                         dense_unit_rows, all_dense},
                        {},
                        derive_linear_attention};
  forms["ssm_scan"] = {{all_dense,
                        in_rows,
                        all_dense,
                        dense_log_decays,
                        in_rows,
                        in_rows,
                        {OperandRole::row_numbers}},
                       {"K"},
                       derive_selective_scan};
}

}  // namespace test_ops
