#include "ops/composite/operand_keys.hpp"

#include <map>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/reduction/soft_max.hpp"

namespace test_ops {
namespace {

using OperandKeys = Settings (*)(const Node&);

Shape ratios(const Shape& whole, const Shape& part) {
  Shape result{};
  std::ranges::transform(whole, part, result.begin(), std::divides());
  return result;
}

template <typename Recipe>
Settings all_keys(const Node& node) {
  Recipe recipe = Recipe::of(node);
  Settings settings;
  for (const Field& field : recipe.fields()) settings.push_back({field.name, value_of(field)});
  return settings;
}

Settings broadcast_keys(const Node& n) {
  return {
      {"ne", n.shape(1)}, {"nr", ratios(n.shape(0), n.shape(1))}, {"wide", n.type(0) != n.type(1)}};
}

Settings norm_keys(const Node& n) {
  return {{"noncontig_rows", n.layout(0).strides[0] != n.type(0).block_bytes}};
}

Settings gate_keys(const Node& n) {
  return {{"split", n.has(1)}};
}

Settings rotation_keys(const Node& n) {
  return {{"ff", n.has(2)}};
}

Settings image_keys(const Node& n) {
  return {{"type_kernel", n.type(0)},
          {"kernel_type", n.type(0)},
          {"ne_kernel", n.shape(0)},
          {"type_input", n.type(1)},
          {"ne_input", n.shape(1)}};
}

Settings depthwise_keys(const Node& n) {
  Settings keys = image_keys(n);
  keys.insert(keys.end(), {{"stride", n.integer("stride0")},
                           {"padding", n.integer("padding0")},
                           {"dilation", n.integer("dilation0")}});
  return keys;
}

Settings volume_keys(const Node& n) {
  const Shape& kernel = n.shape(0);
  const Shape& x = n.shape(1);
  return {
      {"type_kernel", n.type(0)},          {"KW", kernel[0]}, {"KH", kernel[1]}, {"KD", kernel[2]},
      {"OC", kernel[3] / n.integer("IC")}, {"IW", x[0]},      {"IH", x[1]},      {"ID", x[2]},
      {"N", x[3] / n.integer("IC")}};
}

Settings pooling_keys(const Node& n) {
  return {{"type_input", n.type(0)}, {"ne_input", n.shape(0)}};
}

Settings routed_keys(const Node& n) {
  return {{"type_a", n.type(0)}, {"type_b", n.type(1)},     {"k", n.shape(0)[0]},
          {"m", n.shape(0)[1]},  {"n_mats", n.shape(0)[2]}, {"n_used", n.shape(2)[0]},
          {"n", n.shape(1)[2]},  {"b", n.shape(1)[1] == 1}};
}

Settings outer_product_keys(const Node& n) {
  const Shape& a = n.shape(0);
  const Shape& b = n.shape(1);
  return {{"type_a", n.type(0)},
          {"type_b", n.type(1)},
          {"m", a[0]},
          {"n", b[0]},
          {"k", a[1]},
          {"bs", Shape{a[2], a[3]}},
          {"nr", Shape{b[2] / a[2], b[3] / a[3]}}};
}

Settings indexer_keys(const Node& n) {
  const auto [size, heads, queries, streams] = n.shape(0);
  return {{"hsk", size},         {"nh", heads},         {"nb", queries},      {"ns", streams},
          {"kv", n.shape(1)[2]}, {"nm", n.shape(3)[3]}, {"type_K", n.type(1)}};
}

Settings expert_bias_keys(const Node& n) {
  return {{"type_a", n.type(0)},      {"type_b", n.type(1)},
          {"n_embd", n.shape(0)[0]},  {"n_experts_used", n.shape(0)[1]},
          {"n_token", n.shape(0)[2]}, {"n_experts", n.shape(1)[1]}};
}

Settings copy_keys(const Node& n) {
  const Shape& to = n.output.layout.shape;
  return {
      {"type_src", n.type(0)}, {"ne_src", n.shape(0)}, {"ne_dst", to == n.shape(0) ? Shape{} : to}};
}

Settings table_keys(const Node& n) {
  const auto [lanes, rows, batches, outer] = n.shape(0);
  return {{"n", lanes}, {"m", rows}, {"be1", batches}, {"be2", outer}, {"r", n.shape(1)[0]}};
}

Settings cache_keys(const Node& n) {
  const Shape& lists = n.shape(1);
  const Shape& cache = n.shape(2);
  return {{"type_src", n.type(0)},
          {"type_idx", n.type(1)},
          {"type_dst", n.type(2)},
          {"r", lists[0]},
          {"ne", Shape{cache[0], cache[1], lists[1], lists[2]}},
          {"nr23", Shape{cache[2] / lists[1], cache[3] / lists[2]}}};
}

Settings stream_keys(const Node& n) {
  const bool is_after = n.is(ops::dsv4_hc_post);
  const Shape& streams = n.shape(is_after ? 1 : 0);
  return {{"n_embd", streams[0]},
          {"n_hc", streams[1]},
          {"n_tokens", streams[2]},
          {"identity", is_after && !n.has(3)}};
}

Settings sparse_mask_keys(const Node& n) {
  const auto length = [&](size_t input) { return n.has(input) ? n.shape(input)[0] : 0; };
  const auto [top, queries, heads, streams] = n.shape(1);
  return {{"n_kv", length(0)},    {"n_top", top},
          {"nb", queries},        {"nh", heads},
          {"ns", streams},        {"n_pick", n.bound(1)},
          {"score", n.has(2)},    {"n_blk", length(3)},
          {"n_extra", length(4)}, {"bcast", n.layout(0).rows() < queries * streams}};
}

Settings square_state_keys(const Node& n) {
  const int64_t sequences = n.shape(n.inputs.size() - 1)[1];
  return {{"head_size", n.shape(0)[0]},
          {"head_count", n.shape(0)[1]},
          {"n_seq_tokens", n.shape(0)[2] / sequences},
          {"n_seqs", sequences}};
}

Settings delta_net_keys(const Node& n) {
  const auto [size, heads, tokens, sequences] = n.shape(0);
  return {{"head_size", size},
          {"head_count", heads},
          {"n_seq_tokens", tokens},
          {"n_seqs", sequences},
          {"v_repeat", n.shape(2)[1] / heads},
          {"kda", n.shape(3)[0] > 1}};
}

Settings selective_scan_keys(const Node& n) {
  const auto [size, heads, tokens, sequences] = n.shape(1);
  return {{"d_state", n.shape(0)[0]}, {"head_dim", size},       {"n_head", heads},
          {"n_group", n.shape(4)[1]}, {"n_seq_tokens", tokens}, {"n_seqs", sequences}};
}

const std::map<const Operator*, OperandKeys>& keys_by_operator() {
  using N = const Node&;
  static const std::map<const Operator*, OperandKeys> keys = {
      {&ops::mul_mat, all_keys<MulMat>},
      {&ops::mul_mat_hadamard, all_keys<MulMat>},
      {&ops::flash_attn_ext, all_keys<FlashAttnExt>},
      {&ops::soft_max, all_keys<SoftMax>},
      {&ops::mul_mat_id, routed_keys},
      {&ops::out_prod, outer_product_keys},
      {&ops::lightning_indexer, indexer_keys},
      {&ops::norm, norm_keys},
      {&ops::l2_norm, norm_keys},
      {&ops::add, broadcast_keys},
      {&ops::sub, broadcast_keys},
      {&ops::mul, broadcast_keys},
      {&ops::div, broadcast_keys},
      {&ops::reglu, gate_keys},
      {&ops::geglu, gate_keys},
      {&ops::swiglu, gate_keys},
      {&ops::geglu_erf, gate_keys},
      {&ops::geglu_quick, gate_keys},
      {&ops::add1,
       [](N n) -> Settings {
         return {{"wide", n.type(0) != n.type(1)}};
       }},
      {&ops::add_id, expert_bias_keys},
      {&ops::rope, rotation_keys},
      {&ops::rope_back, rotation_keys},
      {&ops::cpy, copy_keys},
      {&ops::cont,
       [](N /*n*/) -> Settings {
         return {{"permute", Shape{0, 1, 2, 3}}};
       }},
      {&ops::get_rows, table_keys},
      {&ops::set_rows, cache_keys},
      {&ops::top_k_mask, sparse_mask_keys},
      {&ops::concat,
       [](N n) -> Settings {
         return {{"ne_b_d", n.shape(1)[n.integer("dim")]}};
       }},
      {&ops::set,
       [](N n) -> Settings {
         return {{"type_dst", n.type(0)}, {"type_src", n.type(1)}, {"ne", n.shape(1)}};
       }},
      {&ops::acc,
       [](N n) -> Settings {
         return {{"ne_b", n.shape(1)}};
       }},
      {&ops::win_unpart,
       [](N n) -> Settings {
         return {{"ne", n.output.layout.shape}};
       }},
      {&ops::get_rel_pos,
       [](N n) -> Settings {
         return {{"channels", n.shape(0)[0]}, {"side", n.output.layout.shape[1]}};
       }},
      {&ops::add_rel_pos,
       [](N n) -> Settings {
         return {{"ne", n.shape(1)}};
       }},
      {&ops::conv_2d, image_keys},
      {&ops::conv_2d_dw, depthwise_keys},
      {&ops::conv_3d, volume_keys},
      {&ops::conv_transpose_1d, image_keys},
      {&ops::conv_transpose_2d, image_keys},
      {&ops::im2col, image_keys},
      {&ops::im2col_3d, image_keys},
      {&ops::col2im_1d,
       [](N n) -> Settings {
         return {{"K", n.shape(0)[0] / n.integer("OC")}, {"T_in", n.shape(0)[1]}};
       }},
      {&ops::pool_1d, pooling_keys},
      {&ops::pool_2d, pooling_keys},
      {&ops::ssm_conv,
       [](N n) -> Settings {
         return {{"ne_b", n.shape(1)}};
       }},
      {&ops::dsv4_hc_pre, stream_keys},
      {&ops::dsv4_hc_post, stream_keys},
      {&ops::dsv4_hc_comb,
       [](N n) -> Settings {
         return {{"n_tokens", n.shape(0)[1]}};
       }},
      {&ops::rwkv_wkv6, square_state_keys},
      {&ops::rwkv_wkv7, square_state_keys},
      {&ops::gated_linear_attn, square_state_keys},
      {&ops::gated_delta_net, delta_net_keys},
      {&ops::ssm_scan, selective_scan_keys},
      {&ops::solve_tri,
       [](N n) -> Settings {
         return {{"ne_lhs", n.shape(0)}, {"ne_rhs", n.shape(1)}};
       }},
      {&ops::repeat_back,
       [](N n) -> Settings {
         return {{"nr", ratios(n.shape(0), n.output.layout.shape)}};
       }},
      {&ops::get_rows_back,
       [](N n) -> Settings {
         return {{"n", n.shape(0)[0]}, {"r", n.shape(0)[1]}};
       }},
      {&ops::cross_entropy_loss_back, [](N n) -> Settings {
         return {{"ne", n.shape(1)}};
       }}};
  return keys;
}

}  // namespace

Settings operand_keys(const Node& node) {
  const auto own = keys_by_operator().find(node.op);
  return own == keys_by_operator().end() ? Settings{} : own->second(node);
}

}  // namespace test_ops
