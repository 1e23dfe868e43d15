#pragma once

#include <cuda.h>

#include "cuda/shared_with_cpu/flash_attn_ext.hpp"

namespace test_ops::kernels {

inline constexpr int panel_lanes = 64;

/// Describes f16 keys or values to the copy engine, which then fetches swizzled panels of `rows`
/// rows. Rows past the context come as zeros.
CUtensorMap map_cache(const AttentionCall& call, const Operand& cache, unsigned rows);

}  // namespace test_ops::kernels
