#pragma once

#include "ops/data/sample.hpp"

namespace test_ops {

/// What sets the data of one norm apart.
struct NormData {
  /// The mean square at which a row is as large as eps.
  float eps;
  /// Whether the norm subtracts the row's mean.
  bool centres = false;
};

/// Fills a sample's first input.
void draw_norm_rows(const Sample& sample, NormData norm);

}  // namespace test_ops
