#pragma once

#include "reference/bounded/bounded.hpp"

namespace test_ops {

// Each is as good as Rounding::function_ulps, or as the approximation that is allowed in its place.

Bounded exp(Bounded x);
Bounded expm1(Bounded x);
Bounded log(Bounded x);
Bounded sqrt(Bounded x);
Bounded tanh(Bounded x);
Bounded erf(Bounded x);
Bounded erfc(Bounded x);
Bounded sin(Bounded x);
Bounded cos(Bounded x);

Bounded sigmoid(Bounded x);
Bounded softplus(Bounded x);

/// An activation function, which may come from an f16 table where that is allowed.
Bounded looked_up(Bounded x, Bounded (*function)(Bounded));

}  // namespace test_ops
