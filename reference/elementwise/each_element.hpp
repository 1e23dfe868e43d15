#pragma once

#include "reference/formula.hpp"

namespace test_ops {

/// The values of the attributes that a formula has named, in that order.
using Constants = std::vector<double>;
using ConstantNames = std::vector<std::string_view>;

// Each turns a function of single elements into the formula of a node.

Formula each(Bounded (*function)(Bounded x));
Formula each(Bounded (*function)(Bounded x, const Constants& constants),
             const ConstantNames& names);
/// The second input repeats along each dimension in which it is smaller.
Formula each_pair(Bounded (*function)(Bounded a, Bounded b));

/// For an activation that rises but for one dip, and whose second derivative is at most
/// `curvature`. Its formula holds x twice, which overstates the error of a wide argument; its ends
/// do not.
Bounded over_ends(const Bounded& x, double curvature,
                  const std::function<Bounded(Bounded)>& activation);

using Gate = std::function<Bounded(Bounded gate, Bounded up, const Constants& constants)>;
/// The gate and the value are two inputs, or the halves of the rows of one.
Formula each_gated(const Gate& gate, const ConstantNames& names);
/// For activation(gate) * up.
Formula each_gated(Bounded (*activation)(Bounded gate));

}  // namespace test_ops
