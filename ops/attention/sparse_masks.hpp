// Changes that make a drawn mask agree with what attention is promised about it.
#pragma once

#include "ops/data/sample.hpp"

namespace test_ops {

/// Turns the end of each drawn list of rows, and a few of its other entries, into padding.
void pad_lists(const Sample& sample, uint16_t lists);
/// Masks the padding. Lists that share a mask all have their padding masked in it.
void mask_padding(const Sample& sample, uint16_t mask, uint16_t lists);
/// Masks entries at random, until no row has more than `most` finite ones.
void thin_mask(const Sample& sample, uint16_t mask, int64_t most);

/// The columns of a row that are not masked.
std::vector<int64_t> open_columns(std::span<const float> row);

}  // namespace test_ops
