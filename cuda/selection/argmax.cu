#include "cuda/launch.hpp"
#include "cuda/selection/argmax.cuh"

namespace test_ops::kernels {
namespace {

__global__ void find_peaks(ArgmaxCall call) {
  for_each_warp(call.rows, [&](int64_t row) {
    const int64_t peak = warp_argmax(call.values + row * call.lanes, call.lanes);
    if (warp_lane() == 0) call.out[row] = static_cast<int32_t>(peak);
  });
}

}  // namespace

const char* launch(Device& device, const ArgmaxCall& call) {
  start_over(device, find_peaks, call.rows * warp_size, call);
  return "plain";
}

}  // namespace test_ops::kernels
