// The constructors of the scans.
#include "backends/ggml/nodes/nodes.hpp"

namespace test_ops::ggml {
namespace {

Tensor* selective_scan(const NodeSite& site) {
  if (!site.ggml.is_older_than({0, 20, 0})) return typed<7, int64_t>("ssm_scan")(site);
  refuse_if(site.ggml.version == nullptr, "this ggml has only the scan of the first Mamba");
  refuse_if(site.node.integer(0) > 1, "this ggml keeps only the last state");
  return direct<7>("ssm_scan")(site);
}

Tensor* gated_delta_net(const NodeSite& site) {
  if (!site.ggml.is_older_than({0, 15, 0})) return typed<6, int64_t>("gated_delta_net")(site);
  refuse_if(site.node.integer(0) > 1, "this ggml keeps only the last state");
  // It took the state of each sequence as one row.
  NodeSite older = site;
  const View& state = site.node.inputs[5].value();
  const Shape& ne = state.layout.shape;
  older.inputs[5] =
      site.tensor_of({state.storage, Layout::dense(Type{}, {ne[0] * ne[1] * ne[2], 1, ne[3], 1})});
  return direct<6>("gated_delta_net")(older);
}

Tensor* solve_triangular(const NodeSite& site) {
  // A on the left, lower, and with a diagonal of its own: the only form that ggml has.
  return site.construct("solve_tri", site.inputs[0], site.inputs[1], true, true, false);
}

}  // namespace

NodeBuilders scan_builders() {
  return {
      {"SSM_SCAN", selective_scan},
      {"RWKV_WKV6", direct<6>("rwkv_wkv6")},
      {"RWKV_WKV7", direct<7>("rwkv_wkv7")},
      {"GATED_LINEAR_ATTN", direct<5, 1>("gated_linear_attn")},
      {"GATED_DELTA_NET", gated_delta_net},
      {"CUMSUM", direct<1>("cumsum")},
      {"SOLVE_TRI", solve_triangular},
  };
}

}  // namespace test_ops::ggml
