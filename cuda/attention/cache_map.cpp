#include "cuda/attention/cache_map.hpp"

#include <dlfcn.h>

#include <array>
#include <string>

#include "cuda/device.hpp"

namespace test_ops::kernels {

CUtensorMap map_cache(const AttentionCall& call, const Operand& cache, unsigned rows) {
  // Not linked, since the program must start without a driver.
  static auto* const encode = reinterpret_cast<decltype(cuTensorMapEncodeTiled)*>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTensorMapEncodeTiled"));
  if (encode == nullptr) throw CudaError("the driver has no cuTensorMapEncodeTiled");
  const auto wide = [](auto... numbers) { return std::array{static_cast<cuuint64_t>(numbers)...}; };
  const auto sizes =
      wide(call.key_size, call.context, call.grid.batches / call.sharing, call.grid.outer_batches);
  const auto strides = wide(cache.row, cache.batch, cache.outer_batch);
  const std::array<cuuint32_t, 4> box = {panel_lanes, rows, 1, 1};
  const std::array<cuuint32_t, 4> steps = {1, 1, 1, 1};
  CUtensorMap map{};
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, sizes.size(), const_cast<uint8_t*>(cache.data),
             sizes.data(), strides.data(), box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
             CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS)
    throw CudaError("describing a cache to the copy engine: error " + std::to_string(status));
  return map;
}

}  // namespace test_ops::kernels
