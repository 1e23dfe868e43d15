#include "cuda/product/row_split.hpp"

#include "cuda/launch.hpp"

namespace test_ops::kernels {
namespace {

const uint8_t* copy_to(Device& device, DeviceBuffer& buffer, const uint8_t* first,
                       const uint8_t* end) {
  uint8_t* copy = buffer.reserve(end - first);
  check(cudaMemcpyAsync(copy, first, end - first, cudaMemcpyDefault, device.stream()),
        "copying an operand");
  return copy;
}

}  // namespace

std::string RowSplit::run(std::vector<Device>& devices, const std::vector<double>& shares,
                          const MulMatCall& call) {
  buffers_.resize(devices.size());
  devices.front().synchronize();
  const std::vector<RowRange> ranges = split_rows(call.m, shares);
  const int64_t last_batch = call.all_batches() - 1;
  const uint8_t* activations_end = call.column(last_batch, call.n - 1) +
                                   (call.k - 1) * call.activations.element +
                                   (call.activations.format == Format::f32 ? 4 : 2);
  std::string paths;
  for (size_t i = 0; i < devices.size(); ++i) {
    const auto [first, count] = ranges[i];
    if (count == 0) continue;
    Device& device = devices[i];
    device.select();
    MulMatCall part = call;
    part.m = count;
    part.weights.data =
        copy_to(device, buffers_[i].weights, call.weight_row(0, first),
                call.weight_row(last_batch, first + count - 1) + call.weight_row_bytes);
    part.activations.data =
        copy_to(device, buffers_[i].activations, call.activations.data, activations_end);
    const int64_t columns = call.n * call.all_batches();
    part.out = buffers_[i].out.reserve<float>(count * columns);
    paths.append(paths.empty() ? "" : "+").append(launch(device, part));
    check(
        cudaMemcpy2DAsync(call.out + first, call.m * sizeof(float), part.out, count * sizeof(float),
                          count * sizeof(float), columns, cudaMemcpyDefault, device.stream()),
        "gathering the rows");
  }
  for (const Device& device : devices) device.synchronize();
  devices.front().select();
  return paths;
}

}  // namespace test_ops::kernels
