#pragma once

#include "cuda/device.hpp"
#include "cuda/shared_with_cpu/calls.hpp"

// Each function queues its kernels on the device's stream, and returns the name of the path taken.
namespace test_ops::kernels {

const char* launch(Device& device, const MulMatCall& call);
const char* launch(Device& device, const SoftMaxCall& call);
const char* launch(Device& device, const CountEqualCall& call);
const char* launch(Device& device, const RmsNormCall& call);
const char* launch(Device& device, const ArgmaxCall& call);
const char* launch(Device& device, const FusionCall& call);
const char* launch(Device& device, const MulMatIdCall& call);
const char* launch(Device& device, const RopeCall& call);
const char* launch(Device& device, const AttentionCall& call);

/// The architecture of the code that the driver finds in this binary for the selected GPU, as ten
/// times a compute capability; 0 if it finds none.
int compiled_architecture();

// The paths of MUL_MAT, for one repeat.
void launch_vector(Device& device, const MulMatCall& call, MulMatPath path, bool accumulate);
void launch_stream(Device& device, const MulMatCall& call, bool accumulate);
void launch_mma(Device& device, const MulMatCall& call, bool accumulate);
void launch_gemm(Device& device, const MulMatCall& call, Format format, bool accumulate);

}  // namespace test_ops::kernels
