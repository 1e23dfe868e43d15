#pragma once

#include <optional>

#include "backends/backend.hpp"

namespace test_ops {

enum class CudaFault { none, illegal_access, hang, over_read, race };

struct CudaOptions {
  struct LogicalDevice {
    int ordinal = 0;
    std::optional<int> sm_count;
    /// Ten times the compute capability.
    std::optional<int> cc;
  };

  std::vector<LogicalDevice> devices{{}};
  /// One for each device; empty without a row split.
  std::vector<double> shares;
  CudaFault fault = CudaFault::none;
};

CudaOptions parse_cuda_options(const BackendSpec& spec);
std::unique_ptr<Backend> open_cuda(const CudaOptions& options, const BackendSettings& settings);
std::vector<std::string> cuda_device_names();

}  // namespace test_ops
