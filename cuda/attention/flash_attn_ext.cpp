#include "cuda/launch.hpp"

namespace test_ops::kernels {

const char* launch(Device& device, const AttentionCall& call) {
  const AttentionPlan plan = plan_attention(device.traits(), call);
  if (plan.path == AttentionPath::plain) {
    launch_plain(device, call);
    return path_name(plan);
  }
  AttentionParts parts;
  if (plan.parts > 1) {
    const int64_t rows = plan.parts * call.grid.count();
    parts.sums = device.output_scratch.reserve<float>(rows * call.value_size);
    parts.totals = device.activation_scratch.reserve<float>(2 * rows);
  }
  if (plan.path == AttentionPath::few_queries) {
    launch_few_queries(device, call, plan, parts);
  } else {
    launch_many_queries(device, call, plan, parts);
  }
  if (plan.parts > 1) launch_join(device, call, plan, parts);
  return path_name(plan);
}

}  // namespace test_ops::kernels
