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

}  // namespace

Forms reduction_forms() {
  const Word no_scale("", {0, std::bit_cast<int32_t>(1.0F)});
  return {
      {ops::soft_max, soft_max, attributes_in_order(ops::soft_max)},
      plain<1, float>(ops::rms_norm, "rms_norm"),
      plain<1, float>(ops::norm, "norm"),
      plain<1, float>(ops::l2_norm, "l2_norm"),
      plain<1, int, float>(ops::group_norm, "group_norm"),
      plain<1>(ops::sum, "sum"),
      plain<1>(ops::sum_rows, "sum_rows"),
      plain<1>(ops::mean, "mean"),
      {ops::dsv4_hc_pre, calling<2>("dsv4_hc_pre"), {no_scale}},
      plain<4>(ops::dsv4_hc_post, "dsv4_hc_post"),
      plain<3, float, int32_t>(ops::dsv4_hc_comb, "dsv4_hc_comb"),
      plain<1, int>(ops::argsort, "argsort"),
      {ops::top_k, top_k, {}, read_top_k},
      plain<1>(ops::argmax, "argmax"),
      plain<2>(ops::count_equal, "count_equal"),
  };
}

}  // namespace test_ops::ggml
