#include "cuda/launch.hpp"
#include "cuda/product/routed_dot.cuh"

namespace test_ops::kernels {
namespace {

__global__ void multiply_and_gate(FusionCall call) {
  for_each_warp(call.up.m * call.up.columns(), [&](int64_t index) {
    const float up = routed_dot(call.up, call.up.weights, index);
    const float gate = call.gated() ? routed_dot(call.up, call.gate_weights, index) : 0;
    if (warp_lane() == 0) call.up.out[index] = call.output(index, gate, up);
  });
}

}  // namespace

const char* launch(Device& device, const FusionCall& call) {
  start_over(device, multiply_and_gate, call.up.m * call.up.columns() * warp_size, call);
  return "plain";
}

}  // namespace test_ops::kernels
