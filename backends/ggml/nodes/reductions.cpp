// The forms of the reductions and the selections.
#include <bit>

#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

Tensor* soft_max(const NodeSite& site) {
  const Tensor* mask = site.inputs[1];
  Tensor* sinks = site.inputs[2];
  refuse_if(mask != nullptr && mask->ne[2] * mask->ne[3] > 1 && site.ggml.has_only_flat_masks(),
            "this ggml takes only 2-D masks");
  Tensor* out = calling<2, float, float>("soft_max_ext")(site);
  if (sinks != nullptr) site.call<void>("soft_max_add_sinks", out, sinks);
  return out;
}

Tensor* top_k(const NodeSite& site) {
  refuse_if(site.ggml.symbol("ggml_argsort_top_k") == nullptr, "this ggml has no op for TOP_K");
  return calling<1, int>("top_k")(site);
}

Settings read_top_k(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"k", node.shape[0]}};
}

Tensor* weigh_streams(const NodeSite& site) {
  return site.node.flag("gated") ? calling<2, float>("dsv4_hc_pre_gated")(site)
                                 : calling<2>("dsv4_hc_pre")(site);
}

/// Versions without gates keep no scale.
Settings read_stream_scale(const SeenTensor& node, const Inputs& /*sources*/) {
  const bool has_scale = node.parameters[0] != 0 || node.parameters[1] != 0;
  return {{"scale", has_scale ? std::bit_cast<float>(node.parameters[0]) : 1.0F}};
}

Tensor* mix_streams(const NodeSite& site) {
  // Versions without gates read the mixes without a check.
  refuse_if(site.inputs[3] == nullptr && site.ggml.symbol("ggml_dsv4_hc_pre_gated") == nullptr,
            "this ggml always mixes the streams");
  return calling<4>("dsv4_hc_post")(site);
}

}  // namespace

Forms reduction_forms() {
  return {
      {ops::soft_max, soft_max, attributes_in_order(ops::soft_max)},
      with_later_types(plain<1, float>(ops::rms_norm, "rms_norm"), {"bf16"}),
      plain<1, float>(ops::norm, "norm"),
      plain<1, float>(ops::l2_norm, "l2_norm"),
      plain<1, int, float>(ops::group_norm, "group_norm"),
      plain<1>(ops::sum, "sum"),
      plain<1>(ops::sum_rows, "sum_rows"),
      plain<1>(ops::mean, "mean"),
      {ops::dsv4_hc_pre, weigh_streams, {any_word(), "gated"}, read_stream_scale},
      {ops::dsv4_hc_post, mix_streams},
      plain<3, float, int32_t>(ops::dsv4_hc_comb, "dsv4_hc_comb"),
      plain<1, int>(ops::argsort, "argsort"),
      {ops::top_k, top_k, {}, read_top_k},
      plain<1>(ops::argmax, "argmax"),
      plain<2>(ops::count_equal, "count_equal"),
  };
}

}  // namespace test_ops::ggml
