#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

void compute(const CountEqualCall& call) {
  const auto key = [&](const void* tensor, int64_t index) -> int64_t {
    if (call.lanes == 0) return static_cast<const int32_t*>(tensor)[index];
    const float* row = static_cast<const float*>(tensor) + index * call.lanes;
    return find_peak({row, row + call.lanes});
  };
  int64_t count = 0;
  for (int64_t i = 0; i < call.count; ++i) count += key(call.left, i) == key(call.right, i);
  *call.out = count;
}

}  // namespace test_ops::kernels
