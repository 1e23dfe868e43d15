#include <cmath>

#include "backends/cuda/cuda_backend.hpp"
#include "ops/require.hpp"

namespace test_ops {

CudaOptions parse_cuda_options(const BackendSpec& spec) {
  constexpr int max_ordinal = 255;
  spec.allow_options({"devices", "split", "sm-count", "cc"});
  std::vector<int> ordinals = spec.integers("devices", 0, max_ordinal);
  if (ordinals.empty()) {
    const int64_t ordinal = spec.device.empty() ? 0 : with_context("cuda device", [&] {
      return parse_integer(spec.device);
    });
    require(ordinal >= 0 && ordinal <= max_ordinal, "the cuda device must be from 0 to {}",
            max_ordinal);
    ordinals.push_back(static_cast<int>(ordinal));
  }
  require(spec.device.empty() || spec.device == std::to_string(ordinals[0]),
          "cuda:{} is not the first of devices=", spec.device);

  CudaOptions options{.devices = {}, .shares = spec.shares()};
  if (options.shares.empty() && ordinals.size() > 1) options.shares.assign(ordinals.size(), 1);
  require(options.shares.empty() || options.shares.size() == ordinals.size(),
          "split has {} shares for {} devices; name them with devices=0/1", options.shares.size(),
          ordinals.size());

  const std::vector<int> sm_counts = spec.integers("sm-count", 1, 4096);
  const std::vector<double> capabilities = spec.numbers("cc", 1, 999);
  for (const size_t count : {sm_counts.size(), capabilities.size()}) {
    require(count <= 1 || count == ordinals.size(),
            "sm-count and cc take one value, or one for each device");
  }
  for (size_t i = 0; i < ordinals.size(); ++i) {
    CudaOptions::LogicalDevice device{.ordinal = ordinals[i], .sm_count = {}, .cc = {}};
    if (!sm_counts.empty()) device.sm_count = sm_counts[i % sm_counts.size()];
    if (!capabilities.empty()) {
      // Both 6.1 and 61 are in use.
      const double cc = capabilities[i % capabilities.size()];
      device.cc = static_cast<int>(std::lround(cc < 30 ? 10 * cc : cc));
    }
    options.devices.push_back(device);
  }
  return options;
}

}  // namespace test_ops
