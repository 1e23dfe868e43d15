#pragma once

#include "ops/tensor/layout.hpp"

namespace test_ops {

/// A part of a tensor: for each dimension some places, in rising order; empty for all.
using Picks = std::array<std::vector<int64_t>, 4>;

inline Shape picked_shape(Shape whole, const Picks& picks) {
  for (size_t axis = 0; axis < picks.size(); ++axis)
    whole[axis] = picks[axis].empty() ? whole[axis] : std::ssize(picks[axis]);
  return whole;
}

/// Where an element of the part lies in the whole.
inline Shape picked_place(Shape place, const Picks& picks) {
  for (size_t axis = 0; axis < picks.size(); ++axis)
    place[axis] = picks[axis].empty() ? place[axis] : picks[axis][place[axis]];
  return place;
}

}  // namespace test_ops
