// The forms of the scans.
#include "backends/backend.hpp"
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

/// Older versions ignore the argument K, and keep no word for it.
template <size_t Inputs>
Tensor* with_slots(const NodeSite& site, const char* name) {
  Tensor* out = calling<Inputs, int64_t>(name)(site);
  if (out->op_params[0] != 0) return out;
  refuse_if(site.node.integer("K") > 1, "this ggml keeps only the last state");
  if (site.transcript != nullptr) site.transcript->drop_last_argument();
  return out;
}

Tensor* selective_scan(const NodeSite& site) {
  refuse_if(site.ggml.version == nullptr, "this ggml has only the scan of the first Mamba");
  return with_slots<7>(site, "ssm_scan");
}

Tensor* gated_delta_net(const NodeSite& site) {
  try {
    return with_slots<6>(site, "gated_delta_net");
  } catch (const ConstructorChanged&) {
    // For a while it took the state of each sequence as one row.
    NodeSite older = site;
    const View& state = site.node.inputs[5].value();
    const Shape& ne = state.layout.shape;
    older.inputs[5] = site.tensor_of(
        {state.storage, Layout::dense(Type{}, {ne[0] * ne[1] * ne[2], 1, ne[3], 1}), state.offset});
    return with_slots<6>(older, "gated_delta_net");
  }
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
