#include "cuda/launch.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__global__ void normalize_rows(RmsNormCall call) {
  for_each_warp(call.grid.count(), [&](int64_t row) {
    const auto* x = reinterpret_cast<const float*>(call.grid.row(call.values, row));
    auto* out = reinterpret_cast<float*>(call.grid.row(call.out, row));
    float squares = 0;
    for (int64_t i = warp_lane(); i < call.lanes; i += warp_size) squares += x[i] * x[i];
    const float factor =
        rsqrtf(warp_reduce(squares, Add{}) / static_cast<float>(call.lanes) + call.eps);
    for (int64_t i = warp_lane(); i < call.lanes; i += warp_size) out[i] = x[i] * factor;
  });
}

}  // namespace

const char* launch(Device& device, const RmsNormCall& call) {
  start_over(device, normalize_rows, call.grid.count() * warp_size, call);
  return "plain";
}

}  // namespace test_ops::kernels
