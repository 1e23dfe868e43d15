#include "cuda/product/column_tiles.cuh"
#include "cuda/product/quantize.cuh"

namespace test_ops::kernels {
namespace {

__global__ void quantize_column_tiles(MulMatCall call, ColumnTile* tiles) {
  // In this order, so that the next kernel's early reads come after all earlier work.
  wait_for_earlier_kernel();
  let_next_kernel_start();
  const int lane = threadIdx.x % warp_size;
  // Columns are read in pairs, so an odd one gets a partner of zeros.
  const int64_t columns = call.n + call.n % 2;
  const int64_t chunks = call.k / chunk_size;
  const int64_t count = call.all_batches() * columns * chunks;
  for (int64_t index = grid_thread() / warp_size; index < count;
       index += grid_threads() / warp_size) {
    int64_t batch = index;
    const int64_t chunk = take_digit(batch, chunks);
    const int64_t column = take_digit(batch, columns);
    const QuantizedLane x(column < call.n ? lane_activation(call, batch, column, chunk) : 0);
    const float sum = x.half_sum + __shfl_xor_sync(whole_warp, x.half_sum, 16);
    ColumnTile& tile =
        tiles[(batch * tiles_of(call.n, tile_columns) + column / tile_columns) * chunks + chunk];
    const int j = column % tile_columns;
    reinterpret_cast<int8_t*>(&tile.codes[4 * j + lane % 16 / 4])[lane / 16 * 4 + lane % 4] =
        x.code;
    if (lane != 0) continue;
    auto* pair = reinterpret_cast<float*>(&tile.steps_and_sums[j / 2]);
    pair[j % 2] = x.step;
    pair[2 + j % 2] = sum;
    tile.first_half_sums[j] = x.half_sum;
  }
}

}  // namespace

const ColumnTile* quantize_columns(Device& device, const MulMatCall& call) {
  auto* tiles = device.activation_scratch.reserve<ColumnTile>(
      call.all_batches() * tiles_of(call.n, tile_columns) * (call.k / chunk_size));
  const int64_t values = call.all_batches() * (call.n + call.n % 2) * call.k;
  start_early(device, quantize_column_tiles, grid_blocks(device.traits(), values, block_threads),
              block_threads, 0, call, tiles);
  return tiles;
}

}  // namespace test_ops::kernels
