// The constructors of the products, attention, ROPE, the reductions and the selections.
#include "backends/ggml/nodes/nodes.hpp"

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::ggml {
namespace {

Tensor* with_precision(const NodeSite& site, Tensor* out, Precision precision,
                       const char* deprecated) {
  if (precision != Precision::f32) return out;
  if (site.ggml.symbol("ggml_prec_set_acc") != nullptr) {
    site.call<bool>("prec_set_acc", out, precision_f32);
  } else {
    site.call<void>(deprecated, out, precision_f32);
  }
  return out;
}

/// Masks were matrices in the versions that had no ggml_version yet.
void check_mask(const NodeSite& site, const Tensor* mask) {
  refuse_if(mask != nullptr && mask->ne[2] * mask->ne[3] > 1 && site.ggml.version == nullptr,
            "this ggml takes only 2-D masks");
}

Tensor* mul_mat(const NodeSite& site) {
  const auto& op = site.node.as<MulMat>();
  // Both its constructor and its CPU kernel assert that rows are contiguous.
  refuse_if(op.per[0] != 0, "ggml does not take operands whose rows are not contiguous");
  return with_precision(site, direct<2>("mul_mat")(site), op.prec, "mul_mat_set_prec");
}

Tensor* soft_max(const NodeSite& site) {
  const auto& op = site.node.as<SoftMax>();
  Tensor* mask = site.inputs[SoftMax::mask_values];
  check_mask(site, mask);
  Tensor* out =
      site.construct("soft_max_ext", site.inputs[SoftMax::logits], mask, op.scale, op.max_bias);
  if (op.sinks) site.call<void>("soft_max_add_sinks", out, site.inputs[SoftMax::sink_values]);
  return out;
}

Tensor* rope(const NodeSite& site) {
  const auto& op = site.node.as<Rope>();
  refuse_if(op.mode == Rope::interleaved_multi && site.ggml.is_older_than({0, 9, 5}),
            "this ggml has no interleaved M-RoPE");
  const auto construct = [&](const std::string& name, auto... sections) {
    return site.construct(site.node.op == Rope::name ? name : name + "_back",
                          site.inputs[Rope::values], site.inputs[Rope::positions],
                          site.inputs[Rope::frequency_factors], static_cast<int>(op.period()),
                          sections..., static_cast<int>(op.mode), static_cast<int>(op.n_ctx_orig),
                          op.freq_base, op.fs, op.ef, op.af, op.beta_fast, op.beta_slow);
  };
  std::array<int, 4> sections{};
  std::ranges::copy(op.section_sizes(), sections.begin());
  Tensor* out =
      op.has_sections() ? construct("rope_multi", std::span<int>(sections)) : construct("rope_ext");
  if (op.n_offs != 0) site.call("rope_set_offset", out, static_cast<int>(op.n_offs));
  return out;
}

Tensor* attention(const NodeSite& site) {
  using enum FlashAttnExt::Input;
  const auto& op = site.node.as<FlashAttnExt>();
  const std::vector<Tensor*>& in = site.inputs;
  check_mask(site, in[queries]->ne[3] > 1 ? in[queries] : nullptr);
  Tensor* out = site.construct("flash_attn_ext", in[queries], in[keys], in[values], in[mask_values],
                               op.scale(), op.max_bias, op.logit_softcap);
  if (op.sinks) site.call<void>("flash_attn_ext_add_sinks", out, in[sink_values]);
  return with_precision(site, out, op.prec, "flash_attn_ext_set_prec");
}

Tensor* hadamard(const NodeSite& site) {
  constexpr int hadamard_hint = 1;
  Tensor* out = mul_mat(site);
  site.call<void>("mul_mat_set_hint", out, hadamard_hint);
  return out;
}

Tensor* outer_product(const NodeSite& site) {
  refuse_if(site.inputs[0]->nb[0] > site.inputs[0]->nb[1],
            "ggml takes no transposed first operand");
  return direct<2>("out_prod")(site);
}

Tensor* group_norm(const NodeSite& site) {
  return site.construct("group_norm", site.inputs[0], static_cast<int>(site.node.integer(1)),
                        site.node.number(0));
}

Tensor* top_k(const NodeSite& site) {
  refuse_if(site.ggml.symbol("ggml_argsort_top_k") == nullptr, "this ggml has no op for TOP_K");
  return typed<1, int>("top_k")(site);
}

NodeBuilders own_builders() {
  return {
      // Products, attention and ROPE
      {"MUL_MAT", mul_mat},
      {"MUL_MAT_ID", direct<3>("mul_mat_id")},
      {"FLASH_ATTN_EXT", attention},
      {"ROPE", rope},
      {"ROPE_BACK", rope},
      {"MUL_MAT_HADAMARD", hadamard},
      {"OUT_PROD", outer_product},
      {"LIGHTNING_INDEXER", direct<4>("lightning_indexer")},
      // Row reductions
      {"SOFT_MAX", soft_max},
      {"RMS_NORM", direct<1, 1>("rms_norm")},
      {"NORM", direct<1, 1>("norm")},
      {"L2_NORM", direct<1, 1>("l2_norm")},
      {"GROUP_NORM", group_norm},
      {"SUM", direct<1>("sum")},
      {"SUM_ROWS", direct<1>("sum_rows")},
      {"MEAN", direct<1>("mean")},
      {"DSV4_HC_PRE", direct<2>("dsv4_hc_pre")},
      {"DSV4_HC_POST", direct<4>("dsv4_hc_post")},
      {"DSV4_HC_COMB", typed<3, float, int32_t>("dsv4_hc_comb")},
      // Selection
      {"ARGSORT", typed<1, int>("argsort")},
      {"TOP_K", top_k},
      {"ARGMAX", direct<1>("argmax")},
      {"COUNT_EQUAL", direct<2>("count_equal")},
  };
}

}  // namespace

const NodeBuilders& node_builders() {
  static const NodeBuilders builders = [] {
    NodeBuilders all;
    for (const auto of_family : {own_builders, elementwise_builders, movement_builders,
                                 window_builders, scan_builders, training_builders})
      all.merge(of_family());
    return all;
  }();
  return builders;
}

}  // namespace test_ops::ggml
