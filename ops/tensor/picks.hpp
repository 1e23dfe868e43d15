#pragma once

#include "ops/tensor/layout.hpp"

namespace test_ops {

/// A part of a tensor: for each dimension some indices, in rising order; empty for all.
using Picks = std::array<std::vector<int64_t>, 4>;

inline Shape picked_shape(Shape whole, const Picks& picks) {
  for (size_t axis = 0; axis < picks.size(); ++axis)
    whole[axis] = picks[axis].empty() ? whole[axis] : std::ssize(picks[axis]);
  return whole;
}

/// Where an element of the part lies in the whole.
inline Shape picked_coordinates(Shape point, const Picks& picks) {
  for (size_t axis = 0; axis < picks.size(); ++axis)
    point[axis] = picks[axis].empty() ? point[axis] : picks[axis][point[axis]];
  return point;
}

}  // namespace test_ops
