#pragma once

#include "ops/data/sample.hpp"

// Draws for the inputs that an op adds up, or weighs its terms with.
namespace test_ops {

/// Fills an input with U(-1, 1) plus `mean`. Exact data is small whole numbers, none of them zero.
/// Hard data has runs of rows that are tiny, large, of one sign, or carried by one lane.
void draw_terms(const Sample& sample, uint16_t input, float mean = 0);
/// The same for each input.
void draw_all_terms(const Sample& sample);

/// Fills an input evenly from a range, whatever the profile.
void draw_between(const Sample& sample, uint16_t input, float low, float high);
/// Fills an input with these values.
void draw_among(const Sample& sample, uint16_t input, const std::vector<float>& values);
/// Fills an input with rows that add up to 1. But for uniform data, one lane may have it all.
void draw_probabilities(const Sample& sample, uint16_t input);

}  // namespace test_ops
