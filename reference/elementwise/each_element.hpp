#pragma once

#include "reference/formula.hpp"

namespace test_ops {

// Each turns a function of single elements into the formula of a node.

Formula each(Bounded (*function)(Bounded x));
Formula each(Bounded (*function)(Bounded x, const Numbers& constants));
/// The second input repeats along each dimension in which it is smaller.
Formula each_pair(Bounded (*function)(Bounded a, Bounded b));

using Gate = std::function<Bounded(Bounded gate, Bounded up, const Numbers& constants)>;
/// The gate and the value are two inputs, or the halves of the rows of one.
Formula each_gated(const Gate& gate);
/// For activation(gate) * up.
Formula each_gated(Bounded (*activation)(Bounded gate));

}  // namespace test_ops
