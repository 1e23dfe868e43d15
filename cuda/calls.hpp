#pragma once

// The arguments of each kernel: raw pointers and shapes. The host kernels take them too.
#include "cuda/argmax.hpp"
#include "cuda/count_equal.hpp"
#include "cuda/flash_attn_ext.hpp"
#include "cuda/mul_mat.hpp"
#include "cuda/mul_mat_id.hpp"
#include "cuda/mul_mat_vec_fusion.hpp"
#include "cuda/rms_norm.hpp"
#include "cuda/rope.hpp"
#include "cuda/soft_max.hpp"
