#pragma once

#include "reference/bounded/bounded.hpp"

namespace test_ops {

/// The approximations of GELU by tanh, and by a sigmoid.
Bounded gelu(Bounded x);
Bounded gelu_quick(Bounded x);

}  // namespace test_ops
