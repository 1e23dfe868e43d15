#pragma once

// The arguments of each kernel: raw pointers and shapes. The host kernels take them too.
#include "cuda/count_equal.hpp"
#include "cuda/mul_mat.hpp"
#include "cuda/rms_norm.hpp"
#include "cuda/soft_max.hpp"
