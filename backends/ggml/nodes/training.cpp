// The constructors of the nodes that training needs.
#include "backends/ggml/nodes/nodes.hpp"

namespace test_ops::ggml {
namespace {

/// For a constructor whose last argument lends the result its shape, and is never read.
template <size_t Inputs>
NodeBuilder shaped_by_last(const char* name) {
  return [name](NodeSite site) {
    site.inputs.push_back(site.call("new_tensor", site.context, site.output_type, 4,
                                    std::span<const int64_t>(site.node.output.layout.shape)));
    return direct<Inputs + 1>(name)(site);
  };
}

/// Each works in place, and has no other form.
Tensor* optimizer_step(const NodeSite& site) {
  const std::vector<Tensor*>& in = site.inputs;
  site.call<void>("set_param", in[0]);
  return in.size() == 3
             ? site.call("opt_step_sgd", site.context, in[0], in[1], in[2])
             : site.call("opt_step_adamw", site.context, in[0], in[1], in[2], in[3], in[4]);
}

}  // namespace

NodeBuilders training_builders() {
  return {
      {"SILU_BACK", direct<2>("silu_back")},
      {"RMS_NORM_BACK", direct<2, 1>("rms_norm_back")},
      {"SOFT_MAX_BACK", direct<2, 2>("soft_max_ext_back")},
      {"REPEAT_BACK", shaped_by_last<1>("repeat_back")},
      {"GET_ROWS_BACK", shaped_by_last<2>("get_rows_back")},
      {"CROSS_ENTROPY_LOSS", direct<2>("cross_entropy_loss")},
      {"CROSS_ENTROPY_LOSS_BACK", direct<3>("cross_entropy_loss_back")},
      {"OPT_STEP_ADAMW", optimizer_step},
      {"OPT_STEP_SGD", optimizer_step},
  };
}

}  // namespace test_ops::ggml
