#pragma once

#include <vector>

#include "cuda/device.hpp"

namespace test_ops::kernels {

/// Runs MUL_MAT on several devices, each with its own copy of the operands that its rows need.
class RowSplit {
 public:
  /// The call's tensors live on the first device. Returns when the product is complete.
  std::string run(std::vector<Device>& devices, const std::vector<double>& shares,
                  const MulMatCall& call);

 private:
  struct Buffers {
    DeviceBuffer weights;
    DeviceBuffer activations;
    DeviceBuffer out;
  };
  std::vector<Buffers> buffers_;
};

}  // namespace test_ops::kernels
