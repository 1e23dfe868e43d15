#pragma once

#include "cuda/device.hpp"
#include "cuda/shared_with_cpu/calls.hpp"

// SOFT_MAX kernels with faults that only a GPU can have. Each runs beside the correct kernel.
namespace test_ops::kernels {

void plant_illegal_access(Device& device, const SoftMaxCall& call);
/// Spins for 20 s and no longer, so that the GPU always recovers.
void plant_hang(Device& device, const SoftMaxCall& call);
/// Reads logits in whole warps, and discards the lanes past the end.
void plant_over_read(Device& device, const SoftMaxCall& call);
/// Shares a buffer between two reductions with no barrier, and discards the result.
void plant_race(Device& device, const SoftMaxCall& call);

}  // namespace test_ops::kernels
