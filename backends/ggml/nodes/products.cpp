// The forms of the products, attention and ROPE.
#include "backends/ggml/nodes/forms.hpp"
#include "ops/attention/flash_attn_ext.hpp"
#include "ops/rope/rotation.hpp"

namespace test_ops::ggml {
namespace {

constexpr int32_t precision_bf16 = 15;
constexpr int hadamard_hint = 1;

Word precision_word(const char* attribute = "") {
  // Unset, f32, bf16, f16, 8 bits and 4 bits.
  return {attribute, {0, precision_f32, precision_bf16, 20, 30, 40}};
}

/// The precision of the sums, a hint, and the precisions of the weights and of the activations.
Words product_words(const char* attribute, std::vector<int32_t> hints) {
  return {precision_word(attribute), {"", std::move(hints)}, zero_word(), precision_word()};
}

Tensor* with_precision(const NodeSite& site, Tensor* out, const char* deprecated) {
  if (site.node.get<Precision>("prec") != Precision::f32) return out;
  if (site.ggml.symbol("ggml_prec_set_acc") != nullptr) {
    site.call<bool>("prec_set_acc", out, precision_f32);
  } else {
    site.call<void>(deprecated, out, precision_f32);
  }
  return out;
}

Tensor* mul_mat(const NodeSite& site) {
  // Both its constructor and its CPU kernel assert that rows are contiguous.
  for (const size_t factor : {0, 1}) {
    refuse_if(site.node.layout(factor).strides[0] != site.node.type(factor).block_bytes,
              "ggml does not take operands whose rows are not contiguous");
  }
  return with_precision(site, calling<2>("mul_mat")(site), "mul_mat_set_prec");
}

Tensor* hadamard(const NodeSite& site) {
  Tensor* out = mul_mat(site);
  site.call<void>("mul_mat_set_hint", out, hadamard_hint);
  return out;
}

Tensor* outer_product(const NodeSite& site) {
  refuse_if(site.inputs[0]->nb[0] > site.inputs[0]->nb[1],
            "ggml takes no transposed first operand");
  return calling<2>("out_prod")(site);
}

Tensor* attention(const NodeSite& site) {
  using enum FlashAttnExt::Input;
  const std::vector<Tensor*>& in = site.inputs;
  refuse_if(in[queries]->ne[3] > 1 && site.ggml.has_only_flat_masks(),
            "this ggml takes only 2-D masks");
  Tensor* out = calling<4, float, float, float>("flash_attn_ext")(site);
  if (in[sink_values] != nullptr) site.call<void>("flash_attn_ext_add_sinks", out, in[sink_values]);
  return with_precision(site, out, "flash_attn_ext_set_prec");
}

Tensor* rope(const NodeSite& site) {
  const Node& node = site.node;
  const Rotation turned(node);
  refuse_if(turned.mode == Rotation::interleaved_multi && site.ggml.is_older_than({0, 9, 5}),
            "this ggml has no interleaved M-RoPE");
  const auto construct = [&](const std::string& name, auto... sections) {
    return site.construct(node.is(ops::rope) ? name : name + "_back", site.inputs[0],
                          site.inputs[1], site.inputs[2], static_cast<int>(turned.period()),
                          sections..., site.argument("mode"), site.argument("n_ctx_orig"),
                          node.real("freq_base"), node.real("fs"), node.real("ef"), node.real("af"),
                          node.real("beta_fast"), node.real("beta_slow"));
  };
  std::array<int, 4> sections{};
  std::ranges::copy(turned.sections, sections.begin());
  Tensor* out = Rotation::has_sections(turned.mode)
                    ? construct("rope_multi", std::span<int>(sections))
                    : construct("rope_ext");
  if (turned.n_offs != 0) site.call("rope_set_offset", out, site.argument("n_offs"));
  if (!node.flag("truncate")) site.call("rope_set_truncate", out, false);
  return out;
}

Settings read_rope(const SeenTensor& node, const Inputs& /*sources*/) {
  const auto& words = node.parameters;
  const int64_t mode = words[2];
  const Shape sections = {words[11], words[12], words[13], words[14]};
  return {{"n_dims", int64_t{words[1]} * (mode == Rotation::vision ? 2 : 1)},
          {"sections", Rotation::has_sections(mode) ? sections : Shape{}},
          {"truncate", words[3] == 0}};
}

Form rope_form(const Operator& op) {
  const Word any = any_word();
  return {op,
          rope,
          {zero_word(),
           any,
           "mode",
           {"", {0, 1}},
           "n_ctx_orig",
           "freq_base",
           "fs",
           "ef",
           "af",
           "beta_fast",
           "beta_slow",
           any,
           any,
           any,
           any,
           "n_offs"},
          read_rope};
}

}  // namespace

Forms product_forms() {
  return {
      {ops::mul_mat_hadamard, hadamard, product_words("prec", {hadamard_hint}), nullptr,
       &ops::mul_mat},
      {ops::mul_mat, mul_mat, product_words("prec", {0, hadamard_hint})},
      {ops::mul_mat_id, calling<3>("mul_mat_id"), product_words("", {0})},
      {ops::out_prod, outer_product},
      plain<4>(ops::lightning_indexer, "lightning_indexer"),
      {ops::flash_attn_ext,
       attention,
       {"scale", "max_bias", "logit_softcap", precision_word("prec")}},
      rope_form(ops::rope),
      rope_form(ops::rope_back),
  };
}

bool allows_bf16(const SeenTensor& node) {
  const Operator* op = find_operator(node.op.text());
  return op != nullptr && op->multiplies() &&
         (node.parameters[0] == precision_bf16 || node.parameters[3] == precision_bf16);
}

}  // namespace test_ops::ggml
