#pragma once

// The arguments of each kernel: raw pointers and shapes. The host kernels take them too.
#include "cuda/shared_with_cpu/argmax.hpp"
#include "cuda/shared_with_cpu/count_equal.hpp"
#include "cuda/shared_with_cpu/flash_attn_ext.hpp"
#include "cuda/shared_with_cpu/mul_mat.hpp"
#include "cuda/shared_with_cpu/mul_mat_id.hpp"
#include "cuda/shared_with_cpu/mul_mat_vec_fusion.hpp"
#include "cuda/shared_with_cpu/rms_norm.hpp"
#include "cuda/shared_with_cpu/rope.hpp"
#include "cuda/shared_with_cpu/soft_max.hpp"
