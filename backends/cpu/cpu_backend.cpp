#include "backends/cpu/cpu_backend.hpp"

#include "backends/copy_bandwidth.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/host_memory.hpp"

namespace test_ops {
namespace {

class CpuPrepared final : public HostPrepared {
 public:
  CpuPrepared(const Case& subject, const Arena& arena) : HostPrepared(arena) {
    for (int64_t slot = 0; slot < arena.slots; ++slot) {
      calls_.push_back(kernel_call(subject, arena.operands(base(), slot)));
    }
  }

  void run(int64_t slots, int64_t repeats) override {
    for (int64_t i = 0; i < slots * repeats; ++i) run_on_host(calls_[i % slots]);
  }

 private:
  std::vector<KernelCall> calls_;
};

}  // namespace

BackendInfo CpuBackend::info() const {
  return {.traits = {"cpu", "cpu", {}},
          .description = "the CUDA kernels' arithmetic, on the host",
          .details = {},
          .ops = ops_with_kernels()};
}

std::unique_ptr<Prepared> CpuBackend::prepare(const Case& subject, const Arena& arena) {
  return std::make_unique<CpuPrepared>(subject, arena);
}

double CpuBackend::copy_bandwidth() {
  std::vector<char> bytes(2 * copy_test_bytes);
  return measure_copies(
      [&] { std::memcpy(bytes.data(), &bytes[copy_test_bytes], copy_test_bytes); });
}

void run_on_host(const KernelCall& call) {
  std::visit([](const auto& arguments) { kernels::compute(arguments); }, call);
}

}  // namespace test_ops
