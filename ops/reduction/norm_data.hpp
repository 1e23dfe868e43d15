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

/// The same, and then the other inputs, which are added to it.
void draw_norm_chain(const Sample& sample, NormData norm);
/// Fills one such input.
void draw_norm_addend(const Sample& sample, uint16_t input, NormData norm);

}  // namespace test_ops
