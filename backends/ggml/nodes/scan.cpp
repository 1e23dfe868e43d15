// The forms of the scans.
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

Tensor* selective_scan(const NodeSite& site) {
  if (!site.ggml.is_older_than({0, 20, 0})) return calling<7, int64_t>("ssm_scan")(site);
  refuse_if(site.ggml.version == nullptr, "this ggml has only the scan of the first Mamba");
  refuse_if(site.node.integer("K") > 1, "this ggml keeps only the last state");
  return calling<7>("ssm_scan")(site);
}

Tensor* gated_delta_net(const NodeSite& site) {
  if (!site.ggml.is_older_than({0, 15, 0})) return calling<6, int64_t>("gated_delta_net")(site);
  refuse_if(site.node.integer("K") > 1, "this ggml keeps only the last state");
  // It took the state of each sequence as one row.
  NodeSite older = site;
  const View& state = site.node.inputs[5].value();
  const Shape& ne = state.layout.shape;
  older.inputs[5] =
      site.tensor_of({state.storage, Layout::dense(Type{}, {ne[0] * ne[1] * ne[2], 1, ne[3], 1})});
  return calling<6>("gated_delta_net")(older);
}

Tensor* solve_triangular(const NodeSite& site) {
  // A on the left, lower, and with a diagonal of its own: the only form that ggml has.
  return site.construct("solve_tri", site.inputs[0], site.inputs[1], true, true, false);
}

/// Older versions keep only the last state, and no word for it.
Settings read_slots(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"K", node.parameters[0] == 0 ? 1 : node.parameters[0]}};
}

}  // namespace

Forms scan_forms() {
  return {
      {ops::ssm_scan, selective_scan, {any_word()}, read_slots},
      plain<6>(ops::rwkv_wkv6, "rwkv_wkv6"),
      plain<7>(ops::rwkv_wkv7, "rwkv_wkv7"),
      plain<5, float>(ops::gated_linear_attn, "gated_linear_attn"),
      {ops::gated_delta_net, gated_delta_net, {any_word()}, read_slots},
      plain<1>(ops::cumsum, "cumsum"),
      {ops::solve_tri, solve_triangular},
  };
}

}  // namespace test_ops::ggml
