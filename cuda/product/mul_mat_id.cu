#include "cuda/launch.hpp"
#include "cuda/product/routed_dot.cuh"

namespace test_ops::kernels {
namespace {

__global__ void multiply_routed(MulMatIdCall call) {
  for_each_warp(call.m * call.columns(), [&](int64_t index) {
    const float sum = routed_dot(call, call.weights, index);
    if (warp_lane() == 0) call.out[index] = sum;
  });
}

}  // namespace

const char* launch(Device& device, const MulMatIdCall& call) {
  start_over(device, multiply_routed, call.m * call.columns() * warp_size, call);
  return "plain";
}

}  // namespace test_ops::kernels
