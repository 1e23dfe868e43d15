#include "cuda/launch.hpp"
#include "cuda/threads.cuh"

namespace test_ops::kernels {
namespace {

__global__ void rotate_pairs(RopeCall call) {
  const int64_t pairs = call.lanes / 2;
  for (int64_t i = grid_thread(); i < call.grid.count() * pairs; i += grid_threads()) {
    const int64_t row = i / pairs;
    const int64_t pair = i % pairs;
    const auto position = static_cast<float>(call.positions[call.grid.batch_of(row)]);
    call.rotate(call.grid.row(call.values, row), call.grid.row(call.out, row), pair,
                pair < call.turned_pairs ? call.turn(position, pair) : TwoLanes{1, 0});
  }
}

}  // namespace

const char* launch(Device& device, const RopeCall& call) {
  start_over(device, rotate_pairs, call.grid.count() * call.lanes / 2, call);
  return "plain";
}

}  // namespace test_ops::kernels
