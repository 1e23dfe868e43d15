#include "cuda/launch.hpp"

namespace test_ops::kernels {

const char* launch(Device& device, const MulMatCall& call) {
  const MulMatPath path = plan_mul_mat(device.traits(), call);
  for (int repeat = 0; repeat < call.repeats; ++repeat) {
    const bool accumulate = repeat > 0;
    switch (path) {
      case MulMatPath::stream_dp4a:
        launch_stream(device, call, accumulate);
        break;
      case MulMatPath::stream_mma:
        launch_stream_mma(device, call, accumulate);
        break;
      case MulMatPath::mma_int8:
        launch_mma(device, call, accumulate);
        break;
      case MulMatPath::vector_half:
        launch_half_rows(device, call, accumulate);
        break;
      case MulMatPath::mma_f16:
        launch_half_tiles(device, call, accumulate);
        break;
      case MulMatPath::cublas_f16:
        launch_gemm(device, call, Format::f16, accumulate);
        break;
      case MulMatPath::cublas_bf16:
        launch_gemm(device, call, Format::bf16, accumulate);
        break;
      case MulMatPath::cublas_f32:
        launch_gemm(device, call, Format::f32, accumulate);
        break;
      default:
        launch_vector(device, call, path, accumulate);
    }
  }
  return path_name(path);
}

}  // namespace test_ops::kernels
