// A warp takes one query through all its keys, in f32. The output holds the running sums.

#include "cuda/launch.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__global__ void attend_rows(AttentionCall call) {
  for_each_warp(call.grid.count(), [&](int64_t row) {
    const QueryCoordinates at = call.locate(row);
    RunningSoftMax soft_max;
    for (int64_t j = 0; j < call.context; ++j) {
      float dot = 0;
      for (int64_t i = warp_lane(); i < call.key_size; i += warp_size)
        dot += at.query[i] * read_value(call.keys.format, at.keys + j * call.keys.row, i);
      soft_max.add(call.logit(at, j, warp_reduce(dot, Add{})));
      for (int64_t i = warp_lane(); i < call.value_size; i += warp_size) {
        const float value = read_value(call.values.format, at.values + j * call.values.row, i);
        at.out[i] = (j == 0 ? 0 : at.out[i] * soft_max.kept) + soft_max.weight * value;
      }
    }
    const float factor = soft_max.finish(at.sink);
    for (int64_t i = warp_lane(); i < call.value_size; i += warp_size) at.out[i] *= factor;
  });
}

}  // namespace

void launch_plain(Device& device, const AttentionCall& call) {
  start_over(device, attend_rows, call.grid.count() * warp_size, call);
}

}  // namespace test_ops::kernels
