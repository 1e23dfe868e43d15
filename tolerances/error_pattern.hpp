#pragma once

#include "ops/tensor/picks.hpp"
#include "tolerances/judge.hpp"

namespace test_ops {

/// The elements of an output that were judged.
struct OutputGrid {
  Axes axes;
  Shape whole;
  Picks picks{};
  /// Whether indices are given as a Python kernel has them: all four, the outermost first.
  bool as_array = false;

  Shape judged() const { return picked_shape(whole, picks); }
  Shape coordinates_of(int64_t index) const {
    return picked_coordinates(coordinates(judged(), index), picks);
  }
};

/// A part of one dimension.
struct Region {
  /// "the last row"
  std::string name;
  /// "m=16"
  std::string condition;
};

/// The regions that hold every wrong output, where that is unlikely to be chance.
std::vector<Region> wrong_regions(const OutputGrid& grid, const std::vector<int64_t>& wrong);

}  // namespace test_ops
