// What the members of the movement family share: their data, and the types that they are tried on.
#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// Fills an input whose values are to be stored as `destination`.
void draw_moved_values(const Sample& sample, uint16_t input, const Type& destination);
/// Fills an input with numbers of rows, each below `rows`.
void draw_row_numbers(const Sample& sample, uint16_t input, int64_t rows, bool distinct);

/// Names the conversion if nothing says what its result must be; otherwise empty.
std::string missing_conversion(const Type& from, const Type& to);
/// The types that the request has, without those that only a search through a codebook encodes.
Types encodable_types(const SuiteRequest& request);
void require_whole_blocks(const Type& type, int64_t length);
/// How many windows of this side cover a width.
inline int64_t windows_across(int64_t width, int64_t side) {
  return (width + side - 1) / side;
}

}  // namespace test_ops
