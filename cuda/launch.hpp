#pragma once

#include "cuda/calls.hpp"
#include "cuda/device.hpp"

// Each function queues its kernels on the device's stream, and returns the name of the path taken.
namespace test_ops::kernels {

const char* launch(Device& device, const MulMatCall& call);
const char* launch(Device& device, const SoftMaxCall& call);
const char* launch(Device& device, const CountEqualCall& call);

/// Whether the driver finds code in this binary for the selected GPU.
bool has_device_code();

// The paths of MUL_MAT, for one repeat.
void launch_vector(Device& device, const MulMatCall& call, MulMatPath path, bool accumulate);
void launch_gemm(Device& device, const MulMatCall& call, Format format, bool accumulate);

}  // namespace test_ops::kernels
