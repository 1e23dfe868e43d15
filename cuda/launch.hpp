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
/// Whether that code is for sm_90a.
bool has_warpgroup_code();

// The paths of MUL_MAT, for one repeat.
void launch_vector(Device& device, const MulMatCall& call, MulMatPath path, bool accumulate);
void launch_stream(Device& device, const MulMatCall& call, bool accumulate);
void launch_stream_mma(Device& device, const MulMatCall& call, bool accumulate);
void launch_mma(Device& device, const MulMatCall& call, bool accumulate);
void launch_half_rows(Device& device, const MulMatCall& call, bool accumulate);
void launch_half_tiles(Device& device, const MulMatCall& call, bool accumulate);
void launch_gemm(Device& device, const MulMatCall& call, Format format, bool accumulate);

void launch_expert_tiles(Device& device, const MulMatIdCall& call);

/// What each part of the keys gives each row of the output; null if there is only one part.
struct AttentionParts {
  float* sums = nullptr;
  /// The two numbers of a WeightTotal.
  float* totals = nullptr;
};

// The paths of FLASH_ATTN_EXT.
void launch_plain(Device& device, const AttentionCall& call);
void launch_few_queries(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                        const AttentionParts& parts);
void launch_many_queries(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                         const AttentionParts& parts);
void launch_join(Device& device, const AttentionCall& call, const AttentionPlan& plan,
                 const AttentionParts& parts);

}  // namespace test_ops::kernels
