// The forms of the products, attention and ROPE.
#include "backends/ggml/nodes/forms.hpp"
#include "ops/attention/flash_attn_ext.hpp"
#include "ops/rope/rotation.hpp"

namespace test_ops::ggml {
namespace {

constexpr int hadamard_hint = 1;
/// ggml's numbers, in the order of Precision.
constexpr std::array<int32_t, 6> precision_numbers = {0, precision_f32, 15, 20, 30, 40};

Word precision_word() {
  return {"", {precision_numbers.begin(), precision_numbers.end()}};
}

Precision precision_in(const SeenTensor& node, size_t word) {
  return static_cast<Precision>(std::ranges::find(precision_numbers, node.parameters[word]) -
                                precision_numbers.begin());
}

int precision_number(const Node& node, std::string_view attribute) {
  return precision_numbers[static_cast<size_t>(node.get<Precision>(attribute))];
}

/// The precision of the sums, a hint, and the precisions of the weights and of the activations.
Words product_words(std::vector<int32_t> hints) {
  return {precision_word(), {"", std::move(hints)}, zero_word(), precision_word()};
}

Settings read_product(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"prec", precision_in(node, 0)}, {"prec_src1", precision_in(node, 3)}};
}

Settings read_attention(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"prec", precision_in(node, 3)}};
}

/// `deprecated` is the function of older versions, which knew only f32; null if they had none.
Tensor* with_precision(const NodeSite& site, Tensor* out, const char* deprecated) {
  const int number = precision_number(site.node, "prec");
  if (number == precision_f32 && deprecated != nullptr &&
      site.ggml.symbol("ggml_prec_set_acc") == nullptr) {
    site.call<void>(deprecated, out, number);
  } else if (number != 0) {
    site.call<bool>("prec_set_acc", out, number);
  }
  return out;
}

Tensor* with_product_precisions(const NodeSite& site, Tensor* out, const char* deprecated) {
  if (const int number = precision_number(site.node, "prec_src1"); number != 0)
    site.call<bool>("prec_set_src", out, number, 1);
  return with_precision(site, out, deprecated);
}

Tensor* mul_mat(const NodeSite& site) {
  // Both its constructor and its CPU kernel assert that rows are contiguous.
  for (const size_t factor : {0, 1}) {
    refuse_if(site.node.layout(factor).strides[0] != site.node.type(factor).block_bytes,
              "ggml does not take operands whose rows are not contiguous");
  }
  return with_product_precisions(site, calling<2>("mul_mat")(site), "mul_mat_set_prec");
}

Tensor* mul_mat_id(const NodeSite& site) {
  need_free_routing(site);
  return with_product_precisions(site, calling<3>("mul_mat_id")(site), nullptr);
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
  refuse_if((in[queries]->ne[3] > 1 || FlashAttnExt::of(site.node).mask_heads > 1) &&
                site.ggml.has_only_flat_masks(),
            "this ggml takes only 2-D masks");
  // The list comes where the sinks would, and those are added later.
  NodeSite listing = site;
  listing.inputs[sink_values] = in[listed_rows];
  Tensor* out = in[listed_rows] != nullptr
                    ? calling<5, float, float, float>("flash_attn_ext_rows")(listing)
                    : calling<4, float, float, float>("flash_attn_ext")(site);
  if (site.node.integer("n_kv_max") > 0)
    site.call<void>("flash_attn_ext_set_n_kv_max", out, site.argument("n_kv_max"));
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
      {ops::mul_mat_hadamard, hadamard, product_words({hadamard_hint}), read_product,
       &ops::mul_mat},
      {ops::mul_mat, mul_mat, product_words({0, hadamard_hint}), read_product},
      {ops::mul_mat_id, mul_mat_id, product_words({0}), read_product},
      {ops::out_prod, outer_product},
      plain<4>(ops::lightning_indexer, "lightning_indexer"),
      {ops::flash_attn_ext,
       attention,
       {"scale", "max_bias", "logit_softcap", precision_word(), "n_kv_max"},
       read_attention},
      with_later_types(rope_form(ops::rope), {"bf16"}),
      with_later_types(rope_form(ops::rope_back), {"bf16"}),
  };
}

void need_free_routing(const NodeSite& site) {
  // No function came with either.
  refuse_if(
      (site.node.is_set("skip") || site.node.is_set("dup")) && site.ggml.is_older_than({1, 0, 0}),
      "this ggml needs a different expert in each slot of a token");
}

}  // namespace test_ops::ggml
