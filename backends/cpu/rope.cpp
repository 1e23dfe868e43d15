#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

void compute(const RopeCall& call) {
  std::vector<TwoLanes> turns(call.lanes / 2, {1, 0});
  for (int64_t row = 0; row < call.grid.count(); ++row) {
    if (row % call.grid.rows == 0) {
      const auto position = static_cast<float>(call.positions[call.grid.batch_of(row)]);
      for (int64_t pair = 0; pair < call.turned_pairs; ++pair)
        turns[pair] = call.turn(position, pair);
    }
    const uint8_t* from = call.grid.row(call.values, row);
    uint8_t* to = call.grid.row(call.out, row);
    for (int64_t pair = 0; pair < std::ssize(turns); ++pair)
      call.rotate(from, to, pair, turns[pair]);
  }
}

}  // namespace test_ops::kernels
