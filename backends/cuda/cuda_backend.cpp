#include "backends/cuda/cuda_backend.hpp"

#include <fmt/core.h>

#include <utility>

#include "backends/copy_bandwidth.hpp"
#include "backends/kernel_call.hpp"
#include "cuda/launch.hpp"
#include "cuda/planted_faults.hpp"
#include "cuda/product/row_split.hpp"
#include "cuda/recorded_launches.hpp"

namespace test_ops {
namespace {

using kernels::check;

std::string cuda_version_text(cudaError_t (*query)(int*)) {
  int version = 0;
  check(query(&version), "asking for a version");
  return version == 0 ? "none" : fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int gpu_count() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return count;
  const std::string driver = cuda_version_text(cudaDriverGetVersion);
  throw Unavailable(
      fmt::format("{} (driver {}, runtime {}, compiled for {})",
                  driver == "none" ? "no NVIDIA driver is installed" : cudaGetErrorString(status),
                  driver, cuda_version_text(cudaRuntimeGetVersion), TEST_OPS_CUDA_ARCHITECTURES));
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(CudaOptions options, const BackendSettings& settings)
      : options_(std::move(options)), separate_tensors_(settings.separate_tensors) {
    info_.traits = {fmt::format("cuda:{}", options_.devices[0].ordinal), "cuda", {}};
    info_.on_host = false;
    info_.ops = ops_with_kernels();
    info_.details = {{"driver", cuda_version_text(cudaDriverGetVersion)},
                     {"runtime", cuda_version_text(cudaRuntimeGetVersion)},
                     {"compiled for", TEST_OPS_CUDA_ARCHITECTURES}};
    devices_.reserve(options_.devices.size());
    for (const auto& wanted : options_.devices) add_device(wanted);
    if (unequal_) info_.traits.features.emplace_back("unequal-devices");
    info_.parallel_units = devices_[0].traits().sm_count;
  }

  BackendInfo info() const override { return info_; }
  std::string unsupported(const Case& subject) override { return missing_kernel(subject); }
  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override;

  double copy_bandwidth() override {
    kernels::Device& device = main_device();
    kernels::DeviceBuffer memory;
    uint8_t* bytes = memory.reserve(2 * copy_test_bytes);
    return measure_copies([&] {
      check(cudaMemcpyAsync(bytes, bytes + copy_test_bytes, copy_test_bytes,
                            cudaMemcpyDeviceToDevice, device.stream()),
            "copying");
      device.synchronize();
    });
  }

  kernels::Device& main_device() {
    devices_[0].select();
    return devices_[0];
  }

  std::string launch(const KernelCall& call) {
    const auto* product = std::get_if<kernels::MulMatCall>(&call);
    if (product != nullptr && splits_rows())
      return row_split_.run(devices_, options_.shares, *product);
    if (const auto* soft_max = std::get_if<kernels::SoftMaxCall>(&call)) plant_fault(*soft_max);
    return std::visit(
        [&](const auto& arguments) { return kernels::launch(devices_[0], arguments); }, call);
  }

  void allow_reading_ahead(bool allowed) {
    for (kernels::Device& device : devices_) device.reads_ahead = allowed;
  }

  bool splits_rows() const { return !options_.shares.empty(); }
  bool separate_tensors() const { return separate_tensors_; }
  /// Arenas are kept for the next case, since cudaMalloc and cudaFree are slow.
  std::vector<kernels::DeviceBuffer> spare_buffers;

 private:
  void add_device(const CudaOptions::LogicalDevice& wanted) {
    const int count = gpu_count();
    if (wanted.ordinal >= count)
      throw Unavailable(fmt::format("there is no GPU {}: CUDA sees {}", wanted.ordinal, count));
    cudaDeviceProp gpu{};
    check(cudaGetDeviceProperties(&gpu, wanted.ordinal), "reading the GPU's properties");
    const int cc = 10 * gpu.major + gpu.minor;
    check(cudaSetDevice(wanted.ordinal), "cudaSetDevice");
    const int compiled = kernels::compiled_architecture();
    if (compiled == 0)
      throw Unavailable(kernels::missing_code_message(cc, TEST_OPS_CUDA_ARCHITECTURES));
    // A GPU can stand in for an older one, but cannot run a newer one's kernels.
    const kernels::DeviceTraits traits{
        wanted.sm_count.value_or(gpu.multiProcessorCount),
        std::min({cc, compiled, wanted.cc.value_or(cc)}),
        static_cast<int64_t>(gpu.sharedMemPerBlockOptin),
        wanted.cc.value_or(cc) >= 90 && kernels::has_warpgroup_code()};
    devices_.emplace_back(wanted.ordinal, traits);
    if (traits.has_tensor_cores()) info_.traits.features = {"tensor-cores"};
    if (traits.has_tensor_cores() != devices_[0].traits().has_tensor_cores()) unequal_ = true;
    if (devices_.size() == 1) info_.memory_bytes = static_cast<int64_t>(gpu.totalGlobalMem);
    info_.description +=
        fmt::format("{}{} (sm_{}, {} SMs, {} MiB)", devices_.size() > 1 ? " + " : "", gpu.name, cc,
                    gpu.multiProcessorCount, gpu.totalGlobalMem >> 20);
  }

  void plant_fault(const kernels::SoftMaxCall& call) {
    if (options_.fault == CudaFault::over_read) kernels::plant_over_read(devices_[0], call);
    if (options_.fault == CudaFault::race) kernels::plant_race(devices_[0], call);
    // These two strike one row length only, so that a run can be seen to go on after them.
    if (call.lanes != 32001) return;
    if (options_.fault == CudaFault::illegal_access)
      kernels::plant_illegal_access(devices_[0], call);
    if (options_.fault == CudaFault::hang) kernels::plant_hang(devices_[0], call);
  }

  CudaOptions options_;
  bool separate_tensors_;
  bool unequal_ = false;
  BackendInfo info_;
  std::vector<kernels::Device> devices_;
  kernels::RowSplit row_split_;
};

class CudaPrepared final : public Prepared {
 public:
  CudaPrepared(CudaBackend& backend, const Case& subject, const Arena& arena)
      : backend_(backend), arena_(arena) {
    kernels::Device& device = backend.main_device();
    if (!backend.spare_buffers.empty()) {
      memory_ = std::move(backend.spare_buffers.back());
      backend.spare_buffers.pop_back();
    }
    base_ = memory_.reserve<std::byte>(arena.bytes());
    // Scratch memory left by a larger case would hide an access past this one's.
    if (backend.separate_tensors()) device.release_scratch();
    for (int64_t slot = 0; slot < arena.slots; ++slot) {
      std::vector<std::byte*> addresses;
      for (size_t storage = 0; storage < arena.offsets.size(); ++storage)
        addresses.push_back(place(slot, storage));
      calls_.push_back(kernel_call(subject, bind_operands(arena.graph, addresses)));
    }
  }

  ~CudaPrepared() override {
    constexpr int64_t largest_kept = 64 << 20;
    if (arena_.bytes() <= largest_kept) backend_.spare_buffers.push_back(std::move(memory_));
  }

  void upload(std::span<const std::byte> image) override {
    copy(base_, image.data(), image.size());
    for (const Separate& tensor : separate_)
      copy(tensor.address, base_ + tensor.offset, tensor.bytes);
  }

  void run(int64_t slots, int64_t repeats) override {
    const kernels::Device& device = backend_.main_device();
    backend_.allow_reading_ahead(launches_ != Launches::dependent);
    const auto launch = [&] {
      for (int64_t i = 0; i < slots * repeats; ++i) path_ = backend_.launch(calls_[i % slots]);
    };
    if (std::pair(slots, repeats) != std::exchange(last_size_, {slots, repeats})) {
      recorded_.reset();
    } else if (launches_ && !recorded_ && !backend_.splits_rows()) {
      recorded_.emplace(device, launch);
    }
    recorded_ ? recorded_->replay(device) : launch();
    device.synchronize();
  }

  void begin_timing(Launches launches) override { launches_ = launches; }

  void download(std::span<std::byte> image) override {
    for (const Separate& tensor : separate_)
      copy(base_ + tensor.offset, tensor.address, tensor.bytes);
    copy(image.data(), base_, image.size());
    backend_.main_device().synchronize();
  }

  void upload_part(int64_t offset, std::span<const std::byte> bytes) override {
    if (!separate_.empty()) throw Declined(needs_whole_tensors);
    copy(base_ + offset, bytes.data(), bytes.size());
    backend_.main_device().synchronize();
  }

  void download_part(int64_t offset, std::span<std::byte> bytes) override {
    copy(bytes.data(), base_ + offset, bytes.size());
    backend_.main_device().synchronize();
  }

  std::string path() const override { return path_; }

 private:
  struct Separate {
    kernels::DeviceBuffer memory;
    std::byte* address;
    int64_t offset;
    int64_t bytes;
  };

  std::byte* place(int64_t slot, size_t storage) {
    if (!backend_.separate_tensors()) return base_ + arena_.offset(slot, storage);
    kernels::DeviceBuffer memory;
    auto* address = memory.reserve<std::byte>(arena_.claimed[storage]);
    separate_.push_back(
        {std::move(memory), address, arena_.offset(slot, storage), arena_.claimed[storage]});
    return address;
  }

  void copy(void* to, const void* from, size_t bytes) {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, backend_.main_device().stream()),
          "copying tensors");
  }

  CudaBackend& backend_;
  const Arena& arena_;
  kernels::DeviceBuffer memory_;
  std::byte* base_ = nullptr;
  std::vector<Separate> separate_;
  std::vector<KernelCall> calls_;
  std::string path_;
  /// Only while it is timed.
  std::optional<Launches> launches_;
  std::pair<int64_t, int64_t> last_size_;
  std::optional<kernels::RecordedLaunches> recorded_;
};

std::unique_ptr<Prepared> CudaBackend::prepare(const Case& subject, const Arena& arena) {
  return std::make_unique<CudaPrepared>(*this, subject, arena);
}

}  // namespace

std::unique_ptr<Backend> open_cuda(const CudaOptions& options, const BackendSettings& settings) {
  try {
    gpu_count();
    return std::make_unique<CudaBackend>(options, settings);
  } catch (const kernels::CudaError& error) {
    throw Unavailable(error.what());
  }
}

std::vector<std::string> cuda_device_names() {
  std::vector<std::string> names(gpu_count());
  for (size_t i = 0; i < names.size(); ++i) names[i] = fmt::format("cuda:{}", i);
  return names;
}

}  // namespace test_ops
